// Any suppression file is either refused or can be matched against every kind of finding.
#include "report/suppressions.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct finding_frame frames[] = {{"void ns::f<int>(int*)", "/src/a.cu", "/bin/app", 12},
                                            {"main"}};
    struct report report = {0};
    char *text = arena_alloc(&report.arena, size + 1);
    memcpy(text, data, size);
    err_destroy(suppressions_parse(&report, "rules", text, size));
    for (enum finding_kind kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        struct finding_site site = {"read", "read", true, kind != FINDING_API_ERROR,
                                    .all_frames = {frames, COUNT_OF(frames)}};
        suppressions_match(&report,
                           &(struct finding){kind, "cudaFree failed", .sites = {{site, site}, 2}});
    }
    report_deinit(&report);
    return 0;
}
