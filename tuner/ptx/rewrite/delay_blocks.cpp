#include "tuner/ptx/rewrite/delay_blocks.hpp"

#include <fmt/core.h>

namespace lt::ptx {

void delay_blocks(Function& kernel, std::uint64_t delay_ns) {
  // Only the first wave or two wait, so that a large grid is not delayed again and again.
  const std::vector<Statement> prologue = parse_statements(fmt::format(R"({{
    .reg .b32 block, other, extent;
    .reg .b64 start, now;
    .reg .pred is_done;
    mov.u32 block, %ctaid.z;
    mov.u32 extent, %nctaid.y;
    mov.u32 other, %ctaid.y;
    mad.lo.u32 block, block, extent, other;
    mov.u32 extent, %nctaid.x;
    mov.u32 other, %ctaid.x;
    mad.lo.u32 block, block, extent, other;
    setp.ge.u32 is_done, block, 512;
    @is_done bra launchtune_delayed;
    mov.u64 now, %gridid;
    cvt.u32.u64 other, now;
    mad.lo.u32 block, other, 512, block;
    mul.lo.u32 block, block, 0x9e3779b1;
    shr.u32 other, block, 15;
    xor.b32 block, block, other;
    mul.lo.u32 block, block, 0x85ebca6b;
    setp.lt.s32 is_done, block, 0;
    @is_done bra launchtune_delayed;
    mov.u64 start, %globaltimer;
  launchtune_waiting:
    mov.u64 now, %globaltimer;
    sub.u64 now, now, start;
    setp.ge.u64 is_done, now, {};
    @!is_done bra launchtune_waiting;
  launchtune_delayed:
  }})",
                                                                       delay_ns));
  kernel.body.insert(kernel.body.begin(), prologue.begin(), prologue.end());
}

}  // namespace lt::ptx
