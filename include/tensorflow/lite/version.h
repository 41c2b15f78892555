// The release of LiteRT whose API these headers follow.
#pragma once

#define TFLITE_SCHEMA_VERSION (3)
#define TFLITE_VERSION_STRING "2.19.0"
#define TFLITE_EXTENSION_APIS_VERSION_STRING TFLITE_VERSION_STRING
