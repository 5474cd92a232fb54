#include "../exact/remainder.h"
