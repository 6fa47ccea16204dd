#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) \
    ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(2)))
#define OK(call) EXPECT((call) == 0)
