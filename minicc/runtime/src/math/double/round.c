#include "../exact/round.h"
