#pragma once

// scripts/block-kernel-ptx writes this file from runtime/detail/block_kernel_source.hpp.
// The source's SHA-256: 2a78fcf93b2b795148c2f62cd6c39890f5d1d6605684c9453f37ee2ec56544fa
namespace seam::detail {

/// The driver compiles this for its device, which is what lets a plain C++ compiler use the kernel.
inline constexpr const char* block_kernel_ptx = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry seam_copy_blocks(
 .param .align 8 .b8 seam_copy_blocks_param_0[4040]
)
.maxntid 1024, 1, 1
{
 .reg .pred %p<34>;
 .reg .b16 %rs<17>;
 .reg .b32 %r<168>;
 .reg .b64 %rd<54>;
 mov.b64 %rd12, seam_copy_blocks_param_0;
 add.s64 %rd1, %rd12, 24;
 ld.param.v2.u32 {%r53, %r54}, [seam_copy_blocks_param_0+24];
 ld.param.v2.u32 {%r55, %r56}, [seam_copy_blocks_param_0+16];
 mov.u32 %r57, %ctaid.x;
 mov.u32 %r58, %ntid.x;
 mov.u32 %r59, %tid.x;
 mad.lo.s32 %r8, %r57, %r58, %r59;
 ld.param.u32 %r6, [seam_copy_blocks_param_0+32];
 setp.ge.u32 %p1, %r8, %r6;
 @%p1 bra $L__BB0_53;
 ld.param.u64 %rd2, [%rd1+-24];
 ld.param.u64 %rd3, [%rd1+-16];
 ld.param.u32 %r7, [%rd1];
 add.s64 %rd16, %rd12, 36;
 cvta.to.global.u64 %rd23, %rd2;
 cvta.to.global.u64 %rd26, %rd3;
$L__BB0_2:
 .pragma "nounroll";
 setp.eq.s32 %p2, %r53, 16;
 setp.ne.s32 %p3, %r56, -1;
 setp.ne.s32 %p4, %r55, -1;
 div.u32 %r60, %r8, %r54;
 mul.lo.s32 %r61, %r60, %r54;
 sub.s32 %r62, %r8, %r61;
 mul.lo.s32 %r63, %r62, %r53;
 selp.b32 %r64, %r55, 0, %p4;
 add.s32 %r65, %r60, %r64;
 mul.wide.u32 %rd15, %r65, 4;
 add.s64 %rd17, %rd16, %rd15;
 selp.b32 %r66, %r56, 0, %p3;
 add.s32 %r67, %r60, %r66;
 mul.wide.u32 %rd18, %r67, 4;
 add.s64 %rd19, %rd16, %rd18;
 ld.param.u32 %r68, [%rd17];
 selp.b32 %r69, %r68, %r60, %p4;
 mul.lo.s32 %r70, %r53, %r54;
 mul.wide.u32 %rd20, %r69, %r70;
 cvt.u64.u32 %rd21, %r63;
 add.s64 %rd22, %rd20, %rd21;
 add.s64 %rd8, %rd23, %rd22;
 ld.param.u32 %r71, [%rd19];
 selp.b32 %r72, %r71, %r60, %p3;
 mul.wide.u32 %rd24, %r72, %r70;
 add.s64 %rd25, %rd24, %rd21;
 add.s64 %rd4, %rd26, %rd25;
 mov.u32 %r74, %nctaid.x;
 mul.lo.s32 %r75, %r74, %r58;
 add.s32 %r9, %r75, %r8;
 setp.lt.u32 %p5, %r9, %r6;
 selp.b32 %r76, %r9, %r8, %p5;
 div.u32 %r77, %r76, %r54;
 mul.lo.s32 %r78, %r77, %r54;
 sub.s32 %r79, %r76, %r78;
 mul.lo.s32 %r80, %r79, %r53;
 add.s32 %r81, %r77, %r64;
 mul.wide.u32 %rd27, %r81, 4;
 add.s64 %rd28, %rd16, %rd27;
 add.s32 %r82, %r77, %r66;
 mul.wide.u32 %rd29, %r82, 4;
 add.s64 %rd30, %rd16, %rd29;
 ld.param.u32 %r83, [%rd28];
 selp.b32 %r84, %r83, %r77, %p4;
 mul.wide.u32 %rd31, %r84, %r70;
 cvt.u64.u32 %rd32, %r80;
 add.s64 %rd33, %rd31, %rd32;
 add.s64 %rd9, %rd23, %rd33;
 ld.param.u32 %r85, [%rd30];
 selp.b32 %r86, %r85, %r77, %p3;
 mul.wide.u32 %rd34, %r86, %r70;
 add.s64 %rd35, %rd34, %rd32;
 add.s64 %rd5, %rd26, %rd35;
 add.s32 %r10, %r9, %r75;
 setp.lt.u32 %p6, %r10, %r6;
 selp.b32 %r87, %r10, %r8, %p6;
 div.u32 %r88, %r87, %r54;
 mul.lo.s32 %r89, %r88, %r54;
 sub.s32 %r90, %r87, %r89;
 mul.lo.s32 %r91, %r90, %r53;
 add.s32 %r92, %r88, %r64;
 mul.wide.u32 %rd36, %r92, 4;
 add.s64 %rd37, %rd16, %rd36;
 add.s32 %r93, %r88, %r66;
 mul.wide.u32 %rd38, %r93, 4;
 add.s64 %rd39, %rd16, %rd38;
 ld.param.u32 %r94, [%rd37];
 selp.b32 %r95, %r94, %r88, %p4;
 mul.wide.u32 %rd40, %r95, %r70;
 cvt.u64.u32 %rd41, %r91;
 add.s64 %rd42, %rd40, %rd41;
 add.s64 %rd10, %rd23, %rd42;
 ld.param.u32 %r96, [%rd39];
 selp.b32 %r97, %r96, %r88, %p3;
 mul.wide.u32 %rd43, %r97, %r70;
 add.s64 %rd44, %rd43, %rd41;
 add.s64 %rd6, %rd26, %rd44;
 add.s32 %r11, %r10, %r75;
 setp.lt.u32 %p7, %r11, %r6;
 selp.b32 %r98, %r11, %r8, %p7;
 div.u32 %r99, %r98, %r54;
 mul.lo.s32 %r100, %r99, %r54;
 sub.s32 %r101, %r98, %r100;
 mul.lo.s32 %r102, %r101, %r53;
 add.s32 %r103, %r99, %r64;
 mul.wide.u32 %rd45, %r103, 4;
 add.s64 %rd46, %rd16, %rd45;
 add.s32 %r104, %r99, %r66;
 mul.wide.u32 %rd47, %r104, 4;
 add.s64 %rd48, %rd16, %rd47;
 ld.param.u32 %r105, [%rd46];
 selp.b32 %r106, %r105, %r99, %p4;
 mul.wide.u32 %rd49, %r106, %r70;
 cvt.u64.u32 %rd50, %r102;
 add.s64 %rd51, %rd49, %rd50;
 add.s64 %rd11, %rd23, %rd51;
 ld.param.u32 %r107, [%rd48];
 selp.b32 %r108, %r107, %r99, %p3;
 mul.wide.u32 %rd52, %r108, %r70;
 add.s64 %rd53, %rd52, %rd50;
 add.s64 %rd7, %rd26, %rd53;
 @%p2 bra $L__BB0_36;
 bra.uni $L__BB0_3;
$L__BB0_36:
 setp.ge.u32 %p25, %r8, %r6;
 mov.u32 %r156, 0;
 mov.u32 %r152, %r156;
 mov.u32 %r153, %r156;
 mov.u32 %r154, %r156;
 mov.u32 %r155, %r156;
 @%p25 bra $L__BB0_38;
 ld.global.v4.u32 {%r155, %r154, %r153, %r152}, [%rd4];
$L__BB0_38:
 setp.ge.u32 %p26, %r9, %r6;
 mov.u32 %r157, %r156;
 mov.u32 %r158, %r156;
 mov.u32 %r159, %r156;
 @%p26 bra $L__BB0_40;
 ld.global.v4.u32 {%r159, %r158, %r157, %r156}, [%rd5];
$L__BB0_40:
 setp.ge.u32 %p27, %r10, %r6;
 mov.u32 %r164, 0;
 mov.u32 %r160, %r164;
 mov.u32 %r161, %r164;
 mov.u32 %r162, %r164;
 mov.u32 %r163, %r164;
 @%p27 bra $L__BB0_42;
 ld.global.v4.u32 {%r163, %r162, %r161, %r160}, [%rd6];
$L__BB0_42:
 setp.ge.u32 %p28, %r11, %r6;
 mov.u32 %r165, %r164;
 mov.u32 %r166, %r164;
 mov.u32 %r167, %r164;
 @%p28 bra $L__BB0_44;
 ld.global.v4.u32 {%r164, %r165, %r166, %r167}, [%rd7];
$L__BB0_44:
 @%p25 bra $L__BB0_46;
 st.global.v4.u32 [%rd8], {%r155, %r154, %r153, %r152};
$L__BB0_46:
 @%p26 bra $L__BB0_48;
 st.global.v4.u32 [%rd9], {%r159, %r158, %r157, %r156};
$L__BB0_48:
 @%p27 bra $L__BB0_50;
 st.global.v4.u32 [%rd10], {%r163, %r162, %r161, %r160};
$L__BB0_50:
 @%p28 bra $L__BB0_52;
 st.global.v4.u32 [%rd11], {%r164, %r165, %r166, %r167};
 bra.uni $L__BB0_52;
$L__BB0_3:
 setp.eq.s32 %p8, %r7, 4;
 @%p8 bra $L__BB0_20;
 bra.uni $L__BB0_4;
$L__BB0_20:
 setp.ge.u32 %p17, %r8, %r6;
 mov.u32 %r149, 0;
 mov.u32 %r148, %r149;
 @%p17 bra $L__BB0_22;
 ld.global.u32 %r148, [%rd4];
$L__BB0_22:
 setp.ge.u32 %p18, %r9, %r6;
 @%p18 bra $L__BB0_24;
 ld.global.u32 %r149, [%rd5];
$L__BB0_24:
 setp.ge.u32 %p19, %r10, %r6;
 mov.u32 %r151, 0;
 mov.u32 %r150, %r151;
 @%p19 bra $L__BB0_26;
 ld.global.u32 %r150, [%rd6];
$L__BB0_26:
 setp.ge.u32 %p20, %r11, %r6;
 @%p20 bra $L__BB0_28;
 ld.global.u32 %r151, [%rd7];
$L__BB0_28:
 @%p17 bra $L__BB0_30;
 st.global.u32 [%rd8], %r148;
$L__BB0_30:
 @%p18 bra $L__BB0_32;
 st.global.u32 [%rd9], %r149;
$L__BB0_32:
 @%p19 bra $L__BB0_34;
 st.global.u32 [%rd10], %r150;
$L__BB0_34:
 @%p20 bra $L__BB0_52;
 st.global.u32 [%rd11], %r151;
 bra.uni $L__BB0_52;
$L__BB0_4:
 setp.ge.u32 %p9, %r8, %r6;
 mov.u16 %rs14, 0;
 mov.u16 %rs13, %rs14;
 @%p9 bra $L__BB0_6;
 ld.global.u8 %rs13, [%rd4];
$L__BB0_6:
 setp.ge.u32 %p10, %r9, %r6;
 @%p10 bra $L__BB0_8;
 ld.global.u8 %rs14, [%rd5];
$L__BB0_8:
 setp.ge.u32 %p11, %r10, %r6;
 mov.u16 %rs16, 0;
 mov.u16 %rs15, %rs16;
 @%p11 bra $L__BB0_10;
 ld.global.u8 %rs15, [%rd6];
$L__BB0_10:
 setp.ge.u32 %p12, %r11, %r6;
 @%p12 bra $L__BB0_12;
 ld.global.u8 %rs16, [%rd7];
$L__BB0_12:
 @%p9 bra $L__BB0_14;
 st.global.u8 [%rd8], %rs13;
$L__BB0_14:
 @%p10 bra $L__BB0_16;
 st.global.u8 [%rd9], %rs14;
$L__BB0_16:
 @%p11 bra $L__BB0_18;
 st.global.u8 [%rd10], %rs15;
$L__BB0_18:
 @%p12 bra $L__BB0_52;
 st.global.u8 [%rd11], %rs16;
$L__BB0_52:
 mad.lo.s32 %r8, %r74, %r58, %r11;
 setp.lt.u32 %p33, %r8, %r6;
 @%p33 bra $L__BB0_2;
$L__BB0_53:
 ret;
}
)";

}  // namespace seam::detail
