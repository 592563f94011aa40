"""The rules that each case of the replay needs, in order. Any other case is byte-identical."""

import oprofile_rules as r

# opcore's names for functions of the C library, and the aliases that OProfile picks.
ALIASES = {
    "__GI_____strtol_l_internal": "____strtoll_l_internal",
    "__pthread_disable_asynccancel": "__GI___pthread_disable_asynccancel",
    "clock_gettime": "clock_gettime@@GLIBC_2.17",
}

CASES_BY_RULES = [
    (
        [r.descriptions],
        """summary-events symbols-events-threshold details-events merge-unitmask spec-event
        spec-unit-mask annotate-events""",
    ),
    ([r.row_order_in_summary], "summary-cpus summary-threads"),
    (
        [r.stripped],
        """symbols-apps symbols-apps-merge-lib symbols-sort-app merge-cpu spec-bare-image
        spec-lib-image spec-tgid spec-cpu""",
    ),
    (
        [r.plt],
        """symbols-exclude-dependent symbols-demangle-none symbols-demangle-normal spec-session
        spec-session-exclude diff-exclude-dependent diff-sessions diff-threshold""",
    ),
    ([r.plt], "diff-self"),
    ([r.plt(1)], "symbols-output-file warn-stale-binary callgraph-without-arcs archive-create"),
    (
        [r.stripped, r.plt],
        """symbols symbols-debug-info symbols-debug-info-long symbols-address symbols-accumulated
        symbols-no-header symbols-exclude symbols-reverse symbols-sort-symbol symbols-sort-vma
        symbols-sort-debug symbols-sort-image symbols-tiny-percent details details-tiny-percent
        merge-tgid tutorial-symbols-word image-path warn-missing-binary""",
    ),
    ([r.stripped({"libblob.so": 60}), r.plt(1)], "symbols-threshold"),
    ([r.smart_names, r.plt], "symbols-demangle-smart"),
    ([r.descriptions, r.stripped], "symbols-events"),
    ([r.stripped, r.row_order], "symbols-cpus spec-tid"),
    ([r.stripped, r.plt, r.row_order], "symbols-threads merge-tid"),
    ([r.system_debug_files(ALIASES), r.stripped], "symbols-separate-debug-file"),
    ([r.anonymous_pairs, r.stripped, r.plt], "diff"),
    ([r.equal_arcs], "callgraph-exclude-dependent callgraph-global-percent"),
    ([r.unnamed_callers, r.stripped, r.one_vdso, r.equal_arcs], "callgraph callgraph-cgf"),
    ([r.stripped_in_xml, r.plt_in_xml], "xml"),
    ([r.stripped_in_xml], "xml-symbols"),
    ([r.stripped_under_threshold_in_xml("libblob.so")], "xml-cpus"),
    ([r.stripped_in_xml, r.row_order_in_xml, r.symbol_table_order], "xml-threads"),
    (
        [
            r.unnamed_callers_in_xml,
            r.stripped_in_xml,
            r.one_vdso_in_xml,
            r.equal_arcs_in_xml,
            r.symbol_table_order,
        ],
        "xml-callgraph",
    ),
    (
        [r.plt_in_annotation(1)],
        """annotate-source annotate-exclude-file annotate-threshold annotate-exclude-symbols
        annotate-merge annotate-output-dir annotate-assembly-threshold""",
    ),
    ([r.smart_names, r.plt_in_annotation(1)], "annotate-include-file"),
    ([r.plt_in_gprof(1)], "gprof-flat"),
    ([r.listed_statistics], "archive-list-files"),
    ([r.cpu_speed("2445.41")], "import"),
]

PINNED = {name: rules for rules, names in CASES_BY_RULES for name in names.split()}
