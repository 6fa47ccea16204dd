// Any saved report is either refused or can be merged and written in every format.
#include "report/saved.h"

#include "report/sanitizer/output.h"
#include "report/suppressions.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct report report = {0};
    struct merger merger = {&report};
    struct sanitizer_style style = {"=", .names = size % 3};
    FILE *in = size ? fmemopen((void *)data, size, "r") : NULL;
    if (!in)
        return 0;
    err_destroy(merger_add(&merger, "run.json", in));
    fclose(in);
    merger_finish(&merger);
    FILE *out = fopen("/dev/null", "we");
    assert(out);
    report_print(&report, out, true);
    report_write_json(&report, out);
    report_write_sarif(&report, "0", out);
    sanitizer_print_entries(&report, &style, out);
    sanitizer_print_summary(&report, &style, out);
    sanitizer_write_xml(&report, out);
    suppressions_generate(&report, "", out);
    fclose(out);
    report_deinit(&report);
    return 0;
}
