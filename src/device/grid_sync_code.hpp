// Grid-wide synchronisation as NVIDIA's device runtime offers it to code that is not C++, such as
// Numba's. It uses the same workspace as cooperative_groups does.
#pragma once

#include <string_view>

namespace lanestep::device {

inline constexpr std::string_view kGridSyncFunction = "cudaCGSynchronize";

// Each block adds 1 to the counter, and the first whatever makes their sum flip its top bit.
inline constexpr std::string_view kGridSyncPtx = R"(.version 7.0
.target sm_70
.address_size 64

.weak .func (.param .b64 handle) cudaCGGetIntrinsicHandle(.param .b32 scope) {
  .reg .b32 %high, %low;
  .reg .b64 %workspace;
  mov.u32 %high, %envreg1;
  mov.u32 %low, %envreg2;
  mov.b64 %workspace, {%low, %high};
  st.param.b64 [handle], %workspace;
  ret;
}

.weak .func (.param .b32 status) cudaCGSynchronize(.param .b64 handle, .param .b32 flags) {
  .reg .pred %other;
  .reg .b32 %x, %y, %z, %share, %before;
  .reg .b64 %workspace;
  ld.param.b64 %workspace, [handle];
  setp.eq.u64 %other, %workspace, 0;
  @%other trap;
  barrier.sync 0;
  mov.u32 %x, %tid.x;
  mov.u32 %y, %tid.y;
  mov.u32 %z, %tid.z;
  lop3.b32 %x, %x, %y, %z, 0xfe;
  setp.ne.u32 %other, %x, 0;
  @%other bra RELEASED;
  mov.u32 %x, %nctaid.x;
  mov.u32 %y, %nctaid.y;
  mov.u32 %z, %nctaid.z;
  mul.lo.u32 %x, %x, %y;
  mul.lo.u32 %x, %x, %z;
  sub.u32 %share, 0x80000001, %x;
  mov.u32 %x, %ctaid.x;
  mov.u32 %y, %ctaid.y;
  mov.u32 %z, %ctaid.z;
  lop3.b32 %x, %x, %y, %z, 0xfe;
  setp.ne.u32 %other, %x, 0;
  selp.u32 %share, 1, %share, %other;
  atom.release.gpu.add.u32 %before, [%workspace+4], %share;
WAIT:
  ld.acquire.gpu.u32 %x, [%workspace+4];
  xor.b32 %x, %x, %before;
  setp.ge.s32 %other, %x, 0;
  @%other bra WAIT;
RELEASED:
  barrier.sync 0;
  st.param.b32 [status], 0;
  ret;
}
)";

}  // namespace lanestep::device
