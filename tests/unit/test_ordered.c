#include "base/ordered.h"
#include "unit.h"

enum { RECORDS = 600, SPACING = 3 };

TEST(neighbours_agree_with_a_plain_array) {
    static uint64_t records[RECORDS];
    static bool is_present[RECORDS];
    struct ordered set = {0};
    unsigned seed = 1;
    for (unsigned step = 0; step < 60000; step++) {
        size_t index = (size_t)rand_r(&seed) % RECORDS;
        bool is_wanted = step / 5000 % 2 == 0; // so that it fills and empties in turn
        records[index] = 1 + SPACING * index;
        if (is_present[index] != is_wanted)
            is_wanted ? ordered_add(&set, &records[index]) : ordered_remove(&set, &records[index]);
        is_present[index] = is_wanted;

        uint64_t address = (uint64_t)rand_r(&seed) % (RECORDS * SPACING);
        struct neighbours plain = {0}, found = ordered_around(&set, address);
        for (size_t i = 0; i < RECORDS && !plain.above; i++)
            if (is_present[i])
                *(records[i] <= address ? &plain.below : &plain.above) = &records[i];
        assert_ptr_equal(found.below, plain.below);
        assert_ptr_equal(found.above, plain.above);
    }
    for (size_t i = 0; i < RECORDS; i++)
        if (is_present[i])
            ordered_remove(&set, &records[i]);
    assert_true(ordered_is_empty(&set));
    vec_deinit(&set.parts);
}

RUN_TESTS(cmocka_unit_test(neighbours_agree_with_a_plain_array))
