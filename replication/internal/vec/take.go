package vec

import (
	"math/bits"

	"github.com/replbench/replbench/replication/internal/core"
)

// takenLen leaves room for the assembly to store a whole vector after the last entry.
const takenLen = (Strip + 1) * ChunkLen

// Taken is the chosen entries of a strip, as they were before, with no gaps between them.
type Taken struct {
	Object   [takenLen]core.Object
	Mask     [takenLen]core.Mask
	Since    [takenLen]core.Tick
	Priority [takenLen]float32
	Slot     [takenLen]core.Slot
	Sent     [takenLen]core.Tick
	Baseline [takenLen]Baseline
}

func takeScalar(chunks []Chunk, chosen []uint16, now, known core.Tick, out *Taken) (count int) {
	for k, flags := range chosen {
		chunk := &chunks[k]
		for ; flags != 0; flags &= flags - 1 {
			i := uint32(bits.TrailingZeros16(flags)) % ChunkLen
			acks := chunk.Acks(i)
			acks.Fold(known)
			acks.Refresh(chunk.Since[i])
			out.Object[count] = chunk.Object[i]
			out.Mask[count] = chunk.Mask[i]
			out.Since[count] = chunk.Since[i]
			out.Priority[count] = chunk.Priority[i]
			out.Slot[count] = chunk.Slot[i] &^ Owned
			out.Baseline[count] = acks.Baseline(now)
			out.Sent[count] = acks.Sent
			count++
			acks.Send(now)
			chunk.SetAcks(i, acks)
			chunk.Since[i] = 0
			chunk.Priority[i] = 0
		}
	}
	return count
}

// packing holds, for each set of eight flags, the places of those that are set. AVX2 packs a vector with it.
var packing = func() (table [256][8]uint8) {
	for flags := range table {
		for i, rest := 0, uint8(flags); rest != 0; rest &= rest - 1 {
			table[flags][i] = uint8(bits.TrailingZeros8(rest))
			i++
		}
	}
	return table
}()
