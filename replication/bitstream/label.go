package bitstream

// Label names the bits that a custom serializer writes from here up to its next label. In captures and
// bandwidth profiles those bits then appear as the field's name, a dot and the label, such as "Move.spin".
// An empty name returns to the field's own.
//
// A label is never sent. Unless packets are being traced, it costs one test of a pointer.
func (w *Writer) Label(name string) {
	if w.onLabel != nil {
		w.onLabel(name)
	}
}

// OnLabel makes Label call f, which can take the label's place from Len. The engine sets it to trace a
// packet, and a test of a serializer can set it to check the labels.
func (w *Writer) OnLabel(f func(name string)) { w.onLabel = f }
