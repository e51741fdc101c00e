//go:build !purego

#include "textflag.h"

// func cullGroups(mask *uint64, x, y, z, radiusSq *float32, groups int, eye *[3]float32)
TEXT ·cullGroups(SB), NOSPLIT, $0-56
	MOVQ mask+0(FP), DI
	MOVQ x+8(FP), R8
	MOVQ y+16(FP), R9
	MOVQ z+24(FP), R10
	MOVQ radiusSq+32(FP), R11
	MOVQ groups+40(FP), CX

	// Y4, Y5 and Y6 hold the eye's x, y and z in all eight lanes.
	MOVQ         eye+48(FP), AX
	VBROADCASTSS 0(AX), Y4
	VBROADCASTSS 4(AX), Y5
	VBROADCASTSS 8(AX), Y6

	// SI is the offset of the group in each column, in bytes.
	XORQ SI, SI

group:
	// Y0 = dx*dx + dy*dy. A fused multiply-add would round differently from the scalar tier.
	VMOVUPS (R8)(SI*1), Y0
	VSUBPS  Y4, Y0, Y0
	VMULPS  Y0, Y0, Y0
	VMOVUPS (R9)(SI*1), Y1
	VSUBPS  Y5, Y1, Y1
	VMULPS  Y1, Y1, Y1
	VADDPS  Y1, Y0, Y0

	// Y0 += dz*dz, if there is a z.
	TESTQ   R10, R10
	JZ      compare
	VMOVUPS (R10)(SI*1), Y1
	VSUBPS  Y6, Y1, Y1
	VMULPS  Y1, Y1, Y1
	VADDPS  Y1, Y0, Y0

compare:
	// Predicate 2 is "less or equal", which is false for a NaN. The eight results become one byte.
	VCMPPS    $2, (R11)(SI*1), Y0, Y0
	VMOVMSKPS Y0, AX
	MOVB      AX, (DI)

	INCQ DI
	ADDQ $32, SI
	DECQ CX
	JNZ  group

	// Go's own floating-point code is slow until the upper halves of the registers are cleared.
	VZEROUPPER
	RET
