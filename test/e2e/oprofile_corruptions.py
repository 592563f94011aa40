"""Ways to spoil an output, none of which a rule may forgive. Each leaves other outputs alone."""

import re

from oprofile_tables import DASHES

SHARE = r"(?<= )[ \d]\d\.\d{4}\b"
LIBRARY_ROW = r"^([1-9]\d*)( .* libblob\.so +(?:demo +)?\S+\n)"
CORRUPTIONS = []


def corruption(corrupt):
    CORRUPTIONS.append(corrupt)
    return corrupt


def first(pattern, replacement, text):
    return re.sub(pattern, replacement, text, count=1, flags=re.M)


def last(pattern, replacement, text):
    for found in list(re.finditer(pattern, text, re.M))[-1:]:
        return text[: found.start()] + replacement(found) + text[found.end() :]
    return text


def plus_one(found):
    """Of the first group, which ends in a digit."""
    at = found.end(1) - found.start() - 1
    return found[0][:at] + str((int(found[0][at]) + 1) % 10) + found[0][at + 1 :]


@corruption
def every_percentage_is_the_same(text):
    return re.sub(SHARE, "99.9999", text)


@corruption
def first_percentage_is_off_in_its_last_digit(text):
    return first(f"({SHARE})", plus_one, text)


@corruption
def last_percentage_is_off_in_its_last_digit(text):
    return last(f"({SHARE})", plus_one, text)


@corruption
def an_arc_has_a_wrong_percentage(text):
    return first(r"^  \d+ +(\d+\.\d+) ", plus_one, text)


@corruption
def a_difference_is_off_in_its_last_digit(text):
    return first(r" [+-](\d+\.\d{4}) ", plus_one, text)


@corruption
def a_difference_has_the_wrong_sign(text):
    return first(r" \+(?=\d+\.\d{4} )", " -", text)


@corruption
def a_running_total_is_off(text):
    return last(r"^\d+ +(\d+) +\d+\.\d{4} ", plus_one, text) if "cum. %" in text else text


@corruption
def a_count_is_off(text):
    return first(r"^\s*(\d+) +\d+\.\d{4}", plus_one, text)


@corruption
def a_library_has_a_wrong_count(text):
    return first(LIBRARY_ROW, plus_one, text)


@corruption
def a_library_loses_a_row(text):
    return first(LIBRARY_ROW, "", text)


@corruption
def a_library_row_is_last(text):
    found = re.search(LIBRARY_ROW, text, re.M)
    return text.replace(found[0], "") + found[0] if found else text


@corruption
def a_library_function_is_garbage(text):
    return re.sub(r'blob_crunch|(?<=  )/\S+/libblob\.so(?=\s)|(?<=  name=")/\S+/libc', "?!", text)


@corruption
def a_function_is_misnamed(text):
    return text.replace("heavy", "heave")


@corruption
def a_row_is_repeated(text):
    return first(r"^\d.* heavy\n", r"\g<0>\g<0>", text)


@corruption
def the_last_line_is_missing(text):
    return text[: text.rindex("\n", 0, -1) + 1]


@corruption
def the_last_newline_is_missing(text):
    return text[:-1]


@corruption
def lines_are_in_reverse_order(text):
    return "".join(reversed(text.splitlines(keepends=True)))


@corruption
def rows_are_in_reverse_order(text):
    def reverse(found):
        return "".join(reversed(found[0].splitlines(keepends=True)))

    return re.sub(r"(^\t? *\d+ +[\d.]+ .*\n)+", reverse, text, flags=re.M)


@corruption
def blocks_are_in_reverse_order(text):
    head, *blocks = text.split(f"{DASHES}\n")
    return f"{DASHES}\n".join([head, *reversed(blocks[:-1]), ""]) if blocks else text


@corruption
def unequal_arcs_are_swapped(text):
    return first(r"^(  (\d+) .*\n)(  (?!\2 )\d+ .*\n)", r"\3\1", text) if DASHES in text else text


@corruption
def an_arc_is_missing(text):
    return first(r"^  \d+ .* thread_one\n", "", text)


@corruption
def an_arc_from_a_library_is_off(text):
    return first(r"^  (\d+) .*libc\.so\.6\S*$", plus_one, text)


@corruption
def details_are_missing(text):
    return re.sub(r"^  [0-9a-f]{8} .*\n", "", text, flags=re.M)


@corruption
def a_library_detail_has_a_wrong_address(text):
    return first(r"libblob\.so .*\n  ([0-9a-f]{7}\d) ", plus_one, text)


@corruption
def columns_are_collapsed(text):
    return re.sub(r"(?<=\S)  +", " ", text)


@corruption
def one_column_is_wider(text):
    return last(f"{SHARE} ", lambda found: f"{found[0]} ", text)


@corruption
def indents_are_missing(text):
    return re.sub(r"^[ \t]+", "", text, flags=re.M)


@corruption
def operands_are_garbage(text):
    return re.sub(r"(: +[0-9a-f]+:\t\S+ +)\S.*", r"\1garbage", text)


@corruption
def a_source_line_is_off(text):
    return first(r"main\.c:(\d+)", plus_one, text)


@corruption
def the_clock_has_another_description(text):
    return text.replace("CPU Clocks not Halted", "Ticks")


@corruption
def a_unit_mask_is_off(text):
    return last(r"unit mask of (0x\d\d)", plus_one, text)


@corruption
def the_cpu_speed_is_garbage(text):
    return first(r"^0000032 \w+ \w+", "0000032 12345678 12345678", text)


@corruption
def gprof_has_a_wrong_time(text):
    return first(r"^ +[\d.]+ +[\d.]+ +(\d+)\.00 ", plus_one, text)


@corruption
def xml_has_a_wrong_total(text):
    return first(r"^<(?:binary|process) .*\n<count.*\n(\d+)<", plus_one, text)


@corruption
def xml_has_a_wrong_count(text):
    return last(r"^(\d+)</count>\n</symbol>", plus_one, text)


@corruption
def xml_has_a_wrong_arc(text):
    return first(r"^<callers>\n<symbol .*\n<count>\n(\d+)<", plus_one, text)


@corruption
def xml_has_a_wrong_id(text):
    return first(r'idref="(\d+)"', plus_one, text)


@corruption
def xml_has_a_wrong_address(text):
    return first(r'name="heavy".* startingaddr="(\d+)', plus_one, text)


@corruption
def xml_has_other_white_space(text):
    return text.replace("</count>\n", "</count>")


@corruption
def xml_has_counts_in_the_wrong_order(text):
    block = r'(<symbol  idref="\d+">\n)(<count.*\n\d+</count>\n</symbol>\n)'
    return first(block * 2, r"\1\4\3\2", text)
