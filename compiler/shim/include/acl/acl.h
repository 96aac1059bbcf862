// The board's test flow includes this before emitted C++, which needs nothing of it.
#pragma once
