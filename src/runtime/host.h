// A session's hosted code. See backends/delegate/hosting.h, and Host in twite/delegate.h.
#pragma once

#include "runtime/session.h"

namespace twite::runtime {

// For a new session with no siblings. It makes no host until there is something to host.
void StartHosting(Session& session, const HostOptions& options);

// The rest is for sessions that have a host.

// Brings the host in step with the request's shapes, and the request with the host. Gives whether
// the request has changed.
bool Claim(delegate::Hosting& hosting, ops::LoweringRequest& request);

// Copies each input whose value is behind a buffer handle, if anything but its owner reads it.
void FetchStaleInputs(Session& session);

// Fails if a delegate computes the tensor and does not give it out.
void RequireVisible(Session& session, const tflite::Tensor& tensor);

}  // namespace twite::runtime
