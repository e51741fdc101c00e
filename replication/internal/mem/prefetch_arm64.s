//go:build !purego

#include "textflag.h"

// func prefetchRange(p unsafe.Pointer, bytes uintptr)
TEXT ·prefetchRange(SB), NOSPLIT, $0-16
	MOVD p+0(FP), R0
	MOVD bytes+8(FP), R1
	ADD  R0, R1
	AND  $-64, R0

line:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	CMP  R1, R0
	BLO  line
	RET

// func prefetchEach(base unsafe.Pointer, stride, last uintptr, indexes *uint32, n int)
TEXT ·prefetchEach(SB), NOSPLIT, $0-40
	MOVD base+0(FP), R0
	MOVD stride+8(FP), R1
	MOVD last+16(FP), R2
	MOVD indexes+24(FP), R3
	MOVD n+32(FP), R4

element:
	MOVWU.P 4(R3), R5
	MUL     R1, R5
	ADD     R0, R5
	PRFM    (R5), PLDL1KEEP
	ADD     R2, R5
	PRFM    (R5), PLDL1KEEP
	SUB     $1, R4
	CBNZ    R4, element
	RET

// func prefetchList(addresses *uintptr, n int)
TEXT ·prefetchList(SB), NOSPLIT, $0-16
	MOVD addresses+0(FP), R0
	MOVD n+8(FP), R1

address:
	MOVD.P 8(R0), R2
	PRFM   (R2), PLDL1KEEP
	SUB    $1, R1
	CBNZ   R1, address
	RET
