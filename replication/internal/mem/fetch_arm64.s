//go:build !purego

#include "textflag.h"

// func fetchEach(addresses *unsafe.Pointer, n uint)
TEXT ·fetchEach(SB), NOSPLIT, $0-16
	MOVD addresses+0(FP), R0
	MOVD n+8(FP), R1
	CBZ  R1, done

next:
	MOVD.P 8(R0), R2
	PRFM   (R2), PLDL1KEEP
	SUB    $1, R1
	CBNZ   R1, next

done:
	RET

// func fetchRange(p unsafe.Pointer, bytes uintptr)
TEXT ·fetchRange(SB), NOSPLIT, $0-16
	MOVD p+0(FP), R0
	MOVD bytes+8(FP), R1
	CBZ  R1, done
	ADD  R0, R1
	AND  $-64, R0

next:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	CMP  R1, R0
	BLO  next

done:
	RET

// func fetchIndexed(first unsafe.Pointer, size uintptr, indexes unsafe.Pointer, n int)
TEXT ·fetchIndexed(SB), NOSPLIT, $0-32
	MOVD first+0(FP), R0
	MOVD size+8(FP), R1
	MOVD indexes+16(FP), R2
	MOVD n+24(FP), R3
	CBZ  R3, done

next:
	MOVWU.P 4(R2), R4
	MUL     R1, R4
	ADD     R0, R4
	PRFM    (R4), PLDL1KEEP
	SUB     $1, R3
	CBNZ    R3, next

done:
	RET
