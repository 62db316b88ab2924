#pragma once

#include "hip_version.h"
