{
  global: tflite_plugin_*;
  local: *;
};
