package netid

// Overrides is how one object differs from the options of its class. The zero value overrides nothing.
type Overrides struct {
	// AlwaysRelevant and OwnerOnly replace the class's filter with filter.Always or filter.OwnerOnly. Set at most one.
	AlwaysRelevant, OwnerOnly bool
	// PriorityScale multiplies what the class's prioritizer gives the object. Zero means 1.
	PriorityScale float32
	// PollRate replaces the class's, in polls a second. A negative rate means that the object is never polled.
	PollRate float64
}
