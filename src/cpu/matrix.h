#include "cpu/matrix/matrix.h"
