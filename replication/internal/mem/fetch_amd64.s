//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func fetch(ring *[ringLen]unsafe.Pointer, from, n uint)
TEXT ·fetch(SB), NOSPLIT, $0-24
	MOVQ ring+0(FP), SI
	MOVQ from+8(FP), BX
	MOVQ n+16(FP), CX

next:
	// DX becomes a zero that is not ready until the earlier line has arrived.
	LEAQ    -const_inFlight(BX), DX
	ANDL    $(const_ringLen-1), DX
	MOVQ    (SI)(DX*8), DX
	TESTQ   DX, DX
	CMOVQEQ SI, DX
	MOVBLZX (DX), DX
	SHRL    $8, DX

	ANDL       $(const_ringLen-1), BX
	MOVQ       (SI)(BX*8), AX
	PREFETCHT0 (AX)(DX*1)
	INCQ       BX
	DECQ       CX
	JNE        next
	RET
