// Passing fences between two processes, over a Unix socket.
#pragma once

#include <sys/socket.h>

#include <cstring>

#include "twite/fence.h"

// A message of one byte, with room for one descriptor.
struct FenceMessage {
  char byte = 0;
  iovec payload = {&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr header = {.msg_iov = &payload,
                   .msg_iovlen = 1,
                   .msg_control = control,
                   .msg_controllen = sizeof(control)};
};

// False if the other process has gone.
inline bool Send(int socket, const twite::Fence& fence) {
  FenceMessage message;
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof(int));
  const int descriptor = fence.descriptor();
  std::memcpy(CMSG_DATA(rights), &descriptor, sizeof(int));
  return sendmsg(socket, &message.header, MSG_NOSIGNAL) == 1;
}

// False once the other process has no more to send.
inline bool Receive(int socket, twite::Fence& fence) {
  FenceMessage message;
  if (recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC) != 1) return false;
  const cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  if (rights == nullptr) return false;
  int descriptor = -1;
  std::memcpy(&descriptor, CMSG_DATA(rights), sizeof(int));
  fence = twite::Fence(descriptor);
  return true;
}
