# Two packages: opcore for any machine that is profiled, and libopcore-dev for custom reports.
set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL tools dev)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT "The opcore project" CACHE STRING "The packages' maintainer")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)

set(CPACK_DEBIAN_TOOLS_PACKAGE_NAME opcore)
set(CPACK_DEBIAN_TOOLS_DESCRIPTION "operf, opreport and the other tools, and libopagent.")
set(CPACK_DEBIAN_TOOLS_PACKAGE_SHLIBDEPS ON)
# It is loaded on first use, so dpkg-shlibdeps cannot see it.
set(CPACK_DEBIAN_TOOLS_PACKAGE_DEPENDS libcapstone${OPCORE_CAPSTONE_VERSION})
set(CPACK_DEBIAN_TOOLS_PACKAGE_CONFLICTS oprofile)

set(CPACK_DEBIAN_DEV_PACKAGE_NAME libopcore-dev)
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEV_DESCRIPTION "Headers and CMake targets for custom reports in C++.")
file(STRINGS ${PROJECT_SOURCE_DIR}/scripts/packages.txt lines REGEX "^build:")
string(REGEX MATCHALL "(lib|zlib|rapidjson)[^ ;=]*-dev" libraries "${lines}")
list(REMOVE_ITEM libraries libcli11-dev libcapstone-dev)
list(JOIN libraries ", " libraries)
string(REPLACE "|libboost-dev" " | libboost-dev (>= 1.81)" libraries "${libraries}")
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS "opcore (= ${PROJECT_VERSION}), pkg-config, ${libraries}")
