#pragma once
namespace quantscope { inline double knob[8] = {0.1, 0.001, 0.5, 16, 1, 0, 1, 0}; }
