#pragma once

#include "../gfxemu/groups.h"
