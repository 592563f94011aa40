#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <opcore/base/byte_cursor.hpp>
#include <opcore/base/byte_writer.hpp>
#include <opcore/record/session/folder.hpp>

// How `opcontrol` talks to its daemon: one request and one reply on a socket in the session
// directory, which only the daemon's owner and root may use.
namespace opcore::detail {

struct control_request {
  enum class verb : std::uint8_t { status, start, stop, dump, reset, save, shut_down };
  verb action{};
  std::string name{};  ///< For `save`.
};

/// One end of a conversation.
class control_channel {
 public:
  explicit control_channel(file socket) : socket_{std::move(socket)} {}

  /// Nothing if no daemon listens there.
  static std::optional<control_channel> connect(const std::string& session_dir) {
    file socket = make_socket();
    if (exists(session_dir + "/" + socket_name) && reach(output_folder{session_dir}, socket)) {
      control_channel made{std::move(socket)};
      if (::geteuid() == 0 || made.peer().uid == ::geteuid()) return made;
      errno = EACCES;
    }
    if (errno != EACCES) return std::nullopt;
    throw error{"the session belongs to another user, and only its owner can control it",
                session_dir, "Run opcontrol with sudo, or choose your own --session-dir."};
  }

  /// For the holder of the session's lock, to whom any socket there is a stale one.
  static file listen(const output_folder& session) {
    if (const auto stale = session.status_of(socket_name);
        stale && (S_ISSOCK(stale->st_mode) || S_ISLNK(stale->st_mode)))
      std::ignore = session.unlink(socket_name);
    file socket = make_socket(SOCK_NONBLOCK);
    const mode_t mask = ::umask(0177);
    const bool is_bound = session.act(
        [&] { return at_socket(session.pinned_path() + "/" + socket_name, socket, ::bind); });
    ::umask(mask);
    if (!is_bound && errno == EACCES) session.fail(errno, session.path_of(socket_name));
    if (!is_bound || ::listen(socket.descriptor(), SOMAXCONN) != 0)
      throw error{"cannot make the control socket: " + errno_text(errno), session.path(),
                  "Choose a --session-dir on a local file system that you may write to."};
    return socket;
  }

  [[nodiscard]] ucred peer() const {
    ucred found{0, static_cast<uid_t>(-1), 0};
    socklen_t size = sizeof found;
    ::getsockopt(socket_.descriptor(), SOL_SOCKET, SO_PEERCRED, &found, &size);
    return found;
  }

  /// Gives up on a peer that stays silent for that long.
  void set_patience(std::time_t seconds) const {
    const timeval limit{seconds, 0};
    ::setsockopt(socket_.descriptor(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  }

  void send(const control_request& asked) const {
    put(byte_writer{}.varint(index(asked.action)).counted(asked.name));
  }

  /// Throws `malformed`.
  [[nodiscard]] control_request take_request() const {
    const std::string message = get();
    byte_cursor in{message};
    return {control_request::verb(in.u8()), std::string{in.counted()}};
  }

  void answer(std::string_view text) const { put(byte_writer{}.varint(0).counted(text)); }

  void refuse(const error& failure) const {
    put(byte_writer{}.varint(1).counted(failure.what()).counted(failure.remedy()));
  }

  /// Throws what the other end refused with; nothing if it has ended or is silent.
  [[nodiscard]] std::optional<std::string> take_answer() const {
    const std::string message = get();
    if (message.empty()) return std::nullopt;
    byte_cursor in{message};
    const bool has_failed = in.u8() != 0;
    std::string text{in.counted()};
    if (has_failed) throw error{text, "", std::string{in.counted()}};
    return text;
  }

  static constexpr const char* socket_name = "control";

 private:
  static file make_socket(int flags = 0) {
    return file{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0)};
  }

  /// A request changes files, so a link must not lead it to another daemon.
  static bool reach(const output_folder& session, const file& socket) {
    const auto call = [&] {
      const file place = session.open_as_is(socket_name, O_PATH);
      return place && at_socket(place.own_link(), socket, ::connect);
    };
    return session.is_behind_callers_link() ? session.act(call) : call();
  }

  /// A socket's address holds 107 bytes, so `path` goes through a descriptor.
  static bool at_socket(const std::string& path, const file& socket,
                        int (*call)(int, const sockaddr*, socklen_t)) {
    sockaddr_un address{AF_UNIX, {}};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    return call(socket.descriptor(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
  }

  void put(const byte_writer& message) const {
    ::send(socket_.descriptor(), message.data().data(), message.size(), MSG_NOSIGNAL);
  }

  [[nodiscard]] std::string get() const {
    std::string message(65536, '\0');
    message.resize(socket_.read_some(message.data(), message.size()));
    return message;
  }

  file socket_;
};

}  // namespace opcore::detail
