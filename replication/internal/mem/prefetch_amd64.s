//go:build !purego

#include "textflag.h"

// func prefetchRange(p unsafe.Pointer, bytes uintptr)
TEXT ·prefetchRange(SB), NOSPLIT, $0-16
	MOVQ p+0(FP), AX
	MOVQ bytes+8(FP), CX
	ADDQ AX, CX
	ANDQ $-64, AX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, CX
	JB         line
	RET

// func prefetchEach(base unsafe.Pointer, stride, last uintptr, indexes *uint32, n int)
TEXT ·prefetchEach(SB), NOSPLIT, $0-40
	MOVQ base+0(FP), AX
	MOVQ stride+8(FP), BX
	MOVQ last+16(FP), DI
	MOVQ indexes+24(FP), SI
	MOVQ n+32(FP), CX
	ADDQ AX, DI

element:
	MOVL       (SI), DX
	IMULQ      BX, DX
	PREFETCHT0 (AX)(DX*1)
	PREFETCHT0 (DI)(DX*1)
	ADDQ       $4, SI
	DECQ       CX
	JNE        element
	RET

// func prefetchList(addresses *uintptr, n int)
TEXT ·prefetchList(SB), NOSPLIT, $0-16
	MOVQ addresses+0(FP), SI
	MOVQ n+8(FP), CX

address:
	MOVQ       (SI), AX
	PREFETCHT0 (AX)
	ADDQ       $8, SI
	DECQ       CX
	JNE        address
	RET
