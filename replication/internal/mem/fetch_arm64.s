//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func fetch(ring *[ringLen]unsafe.Pointer, from, n uint)
TEXT ·fetch(SB), NOSPLIT, $0-24
	MOVD ring+0(FP), R0
	MOVD from+8(FP), R1
	MOVD n+16(FP), R2

next:
	// R3 becomes a zero that is not ready until the earlier line has arrived.
	SUB   $const_inFlight, R1, R3
	AND   $(const_ringLen-1), R3
	MOVD  (R0)(R3<<3), R3
	CMP   $0, R3
	CSEL  EQ, R0, R3, R3
	MOVBU (R3), R3
	LSR   $8, R3

	AND  $(const_ringLen-1), R1
	MOVD (R0)(R1<<3), R4
	ADD  R3, R4
	PRFM (R4), PLDL1KEEP
	ADD  $1, R1
	SUB  $1, R2
	CBNZ R2, next
	RET
