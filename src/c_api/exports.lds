VERS_1.0 {
  global: TfLite*; kTfLiteSyncTypeNoSyncObj;
  local: *;
};
