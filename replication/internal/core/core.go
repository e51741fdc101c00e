// Package core holds the small types that the stages of a server pass to each other.
//
// Each kind of index has a type of its own, so the compiler refuses a slot where an object is meant.
package core

// Object is the index of an object in the world. Index 0 is never used.
// An index is used again two ticks after its object has ended.
type Object uint32

// Slot is the number by which one connection knows an object. It is the object's name on the wire.
type Slot uint32

// Tick numbers the ticks of a server from 1. Zero means never.
type Tick uint32

// Row names one immutable version of an object's quantized state. Zero names none.
type Row uint32

// Mask is a condition mask, with one bit for each group of fields that are shown or hidden together.
// Bit 0 stands for the fields that have no condition.
type Mask uint32

// Choice is a slot that has something to send.
type Choice struct {
	Slot Slot
	// Since is the tick of the oldest change that has not been sent.
	Since Tick
	// Priority is the value of the slot's priority accumulator.
	Priority float32
}

// Update is the encoded state of one object, for one connection.
type Update struct {
	// Code holds the bits themselves if there are at most InlineBits of them.
	// Otherwise it is the offset of the bits in the encoder's buffer.
	Code uint64
	// Bits is the size. That of a full state includes its tag and its slot, and that of a delta does not.
	Bits uint32
	Slot Slot
}

// InlineBits is the most that Update.Code holds. It is what one 8-byte store can add to a partly filled byte.
const InlineBits = 56
