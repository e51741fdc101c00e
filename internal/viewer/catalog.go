package viewer

import (
	"github.com/replbench/replbench/replication/capture"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// catalog numbers the classes, objects and shapes that all connections share. Class 0 and object 0 stand for none.
type catalog struct {
	classes []class
	objects []object
	shapes  []shape

	classNumbers  map[string]int
	objectNumbers map[netid.Handle]int
	shapeNumbers  map[shapeKey]int
}

type class struct {
	name string
	// position is the field that places an object on the map, or nil.
	position *schema.Field
}

type object struct {
	handle netid.Handle
	class  int
}

// shape is all that describes a span but its object and its value. Millions of spans have a few thousand shapes.
type shape struct {
	Field string `json:"field"`
	Kind  string `json:"kind"`
	Cause string `json:"cause"`
	Bits  int    `json:"bits"`
}

// shapeKey packs the numbers of a shape into one word, which hashes faster than three.
type shapeKey struct {
	field   string
	numbers uint64
}

func newCatalog(info capture.Info) *catalog {
	c := &catalog{
		classes:       []class{{}},
		objects:       []object{{}},
		classNumbers:  map[string]int{"": 0},
		objectNumbers: map[netid.Handle]int{0: 0},
		shapeNumbers:  map[shapeKey]int{},
	}
	for _, described := range info.Classes {
		number := c.class(described.Name)
		for i := range described.Fields {
			if described.Fields[i].Position {
				c.classes[number].position = &described.Fields[i]
			}
		}
	}
	return c
}

func (c *catalog) class(name string) int {
	number, known := c.classNumbers[name]
	if !known {
		number = len(c.classes)
		c.classNumbers[name] = number
		c.classes = append(c.classes, class{name: name})
	}
	return number
}

// object returns the number of the object that a span is about.
func (c *catalog) object(s *observe.Span) int {
	number, known := c.objectNumbers[s.Handle]
	if !known {
		number = len(c.objects)
		c.objectNumbers[s.Handle] = number
		c.objects = append(c.objects, object{handle: s.Handle})
	}
	// The first span about an object may lack its class, as when a level's object has ended before a client joins.
	if number != 0 && c.objects[number].class == 0 {
		c.objects[number].class = c.class(s.Class)
	}
	return number
}

func (c *catalog) shape(s *observe.Span) int {
	key := shapeKey{s.Field, uint64(s.Bits)<<16 | uint64(s.Kind)<<8 | uint64(s.Cause)}
	number, known := c.shapeNumbers[key]
	if !known {
		number = len(c.shapes)
		c.shapeNumbers[key] = number
		c.shapes = append(c.shapes, shape{s.Field, s.Kind.String(), s.Cause.String(), s.Bits})
	}
	return number
}
