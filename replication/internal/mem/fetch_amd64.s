//go:build !purego

#include "textflag.h"

// func fetchEach(addresses *unsafe.Pointer, n uint)
TEXT ·fetchEach(SB), NOSPLIT, $0-16
	MOVQ addresses+0(FP), SI
	MOVQ n+8(FP), CX
	LEAQ (SI)(CX*8), SI
	NEGQ CX
	JEQ  done

next:
	MOVQ       (SI)(CX*8), AX
	PREFETCHT0 (AX)
	INCQ       CX
	JNE        next

done:
	RET

// func fetchRange(p unsafe.Pointer, bytes uintptr)
TEXT ·fetchRange(SB), NOSPLIT, $0-16
	MOVQ  p+0(FP), AX
	MOVQ  bytes+8(FP), CX
	TESTQ CX, CX
	JEQ   done
	ADDQ  AX, CX
	ANDQ  $-64, AX

next:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, CX
	JCS        next

done:
	RET

// func fetchIndexed(first unsafe.Pointer, size uintptr, indexes unsafe.Pointer, n int)
TEXT ·fetchIndexed(SB), NOSPLIT, $0-32
	MOVQ first+0(FP), DI
	MOVQ size+8(FP), DX
	MOVQ indexes+16(FP), SI
	MOVQ n+24(FP), CX
	LEAQ (SI)(CX*4), SI
	NEGQ CX
	JEQ  done

next:
	MOVL       (SI)(CX*4), AX
	IMULQ      DX, AX
	PREFETCHT0 (DI)(AX*1)
	INCQ       CX
	JNE        next

done:
	RET
