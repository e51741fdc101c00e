// Package schema describes replicated state as plain data. Tagged structs
// compile to these descriptors, and tools build them at run time.
package schema

// Class describes the state of one kind of object, or the arguments of a call.
type Class struct {
	Name string
	// Fields is flat. Nested structs and fixed arrays appear as one field a
	// leaf, with names such as "Move.Speed" and "Wheels[2].Spin".
	Fields []Field
	// Since is the version of the game that added the class: see Field.Since.
	Since int `json:",omitempty"`
}

// Field describes one value. Each Kind says which other members it reads.
type Field struct {
	Name string
	Kind Kind
	// Min and Max bound the value, inclusive. A value outside is clamped to the
	// nearer bound and counted; NaN counts as zero, and is then clamped.
	Min, Max float64
	// Precision is the step of a quantized float. Zero is always on a step.
	Precision float64
	// Bits is a width: see Int, Uint, Float, Angle and Quaternion.
	Bits int
	// MaxLen bounds the bytes or items of a variable-length value. Longer
	// values are cut and counted. Zero means 255.
	MaxLen int
	// Item describes one item of an Array or FastArray.
	Item []Field
	// Condition says which connections see the field. Items have none.
	Condition Condition
	// Position marks the one Vec2 or Vec3 that filters and priorities read.
	Position bool
	// Default is the value of a new object, one number a component. A spawn
	// spends one bit on a field that has its default.
	Default []float64
	// Serializer names the custom serializer of a Custom field.
	Serializer string
	// Since is the version of the game that added the field, from 0 to 65,535. A
	// client of an older version is never sent it. Items have none.
	Since int `json:",omitempty"`
}

// Kind is the type of a field on the wire.
type Kind uint8

// The kinds of field.
const (
	// Bool takes one bit.
	Bool Kind = iota + 1
	// Int is an integer or enum from Min to Max, which must fit in an int32.
	// With both zero it is any signed integer of Bits bits: 8, 16, 32 or 64.
	Int
	// Uint is any unsigned integer of Bits bits: 8, 16, 32 or 64.
	Uint
	// Float is quantized to Precision from Min to Max. With no Precision it is
	// sent raw, as Bits bits: 32 (the default) or 64.
	Float
	// Vec2 is two floats, each like a 32-bit Float.
	Vec2
	// Vec3 is three floats, each like a 32-bit Float.
	Vec3
	// Angle is in degrees, and arrives in [0, 360) on one of 2^Bits steps.
	// Bits is 2 to 20, and 16 by default.
	Angle
	// Quaternion is a rotation sent as its smallest three components, of Bits
	// bits each: 4 to 20, and 10 by default.
	Quaternion
	// String is text of at most MaxLen bytes.
	String
	// Bytes is at most MaxLen bytes.
	Bytes
	// Ref is a netid.Handle.
	Ref
	// Asset is a netid.Asset.
	Asset
	// Array is at most MaxLen of Item, sent whole when any of it changes.
	Array
	// FastArray is at most MaxLen of Item, of which only the added, changed and
	// removed are sent. Item[0] is the key: an integer of at most 32 bits that
	// is unique in the array. Items whose key is zero are not replicated.
	// Clients hold the items in order of key.
	FastArray
	// Custom is whatever the named Serializer writes, in at most MaxLen bytes.
	Custom
)

var kindNames = []string{Bool: "bool", Int: "int", Uint: "uint", Float: "float", Vec2: "vec2", Vec3: "vec3",
	Angle: "angle", Quaternion: "quaternion", String: "string", Bytes: "bytes", Ref: "ref", Asset: "asset",
	Array: "array", FastArray: "fastarray", Custom: "custom"}

// String returns the kind's name in lower case.
func (k Kind) String() string { return name(kindNames, int(k)) }

// MarshalText returns the kind's name.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads a kind's name, in any case.
func (k *Kind) UnmarshalText(text []byte) error { return parse(k, "kind", kindNames, text) }

// Call describes a remote call.
type Call struct {
	Name      string
	Args      []Field
	Direction Direction
	// Reliable calls arrive once, in order for each object. The others are sent
	// once, if the budget has room in that tick.
	Reliable bool
	// AfterState holds a Client or Multicast call on the client until the state
	// written before it has been applied to its object, and the references of
	// the object and of the arguments have resolved. It waits at most 150 ticks for
	// a reference, whose object may never come.
	AfterState bool
	// Since is the version of the game that added the call: see Field.Since.
	Since int `json:",omitempty"`
}

// Direction says where a call runs.
type Direction uint8

// The directions of a call.
const (
	// Server calls go from the connection that owns the object to the server.
	Server Direction = iota + 1
	// Client calls go from the server to the connection that owns the object.
	Client
	// Multicast calls run on the server and on each client that has the object in scope.
	Multicast
)

var directionNames = []string{Server: "server", Client: "client", Multicast: "multicast"}

// String returns the direction's name in lower case.
func (d Direction) String() string { return name(directionNames, int(d)) }

// MarshalText returns the direction's name.
func (d Direction) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads a direction's name, in any case.
func (d *Direction) UnmarshalText(text []byte) error {
	return parse(d, "direction", directionNames, text)
}

// Variant changes how a struct type replicates without editing it. It maps the
// name of a field of that type to the tag that replaces its own, such as
// "min=-50,max=50,precision=0.1", or "-" to leave the field out.
type Variant map[string]string
