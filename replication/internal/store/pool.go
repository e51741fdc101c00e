package store

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/replbench/replbench/replication/internal/layout"
)

// Pool holds the game objects of one class in pages, so that they lie close
// together and never move.
type Pool struct {
	layout *layout.Layout
	fresh  unsafe.Pointer // an object with every default
	free   []unsafe.Pointer
	total  int
}

// NewPool returns an empty pool.
func NewPool(l *layout.Layout) *Pool { return &Pool{layout: l, fresh: New(l)} }

// New returns an object with every default, outside any pool.
func New(l *layout.Layout) unsafe.Pointer {
	p := reflect.New(l.Type).UnsafePointer()
	for i := range l.Fields {
		if f := &l.Fields[i]; !f.Variable() {
			f.Dequantize(f.In(p), l.Defaults[f.Word:])
		}
	}
	return p
}

// Get returns an object with every default.
func (p *Pool) Get() unsafe.Pointer {
	obj := p.Reuse()
	if t := p.layout.Type; p.layout.Plain {
		copy(unsafe.Slice((*byte)(obj), t.Size()), unsafe.Slice((*byte)(p.fresh), t.Size()))
	} else {
		reflect.NewAt(t, obj).Elem().Set(reflect.NewAt(t, p.fresh).Elem())
	}
	return obj
}

// Reuse returns an object in no particular state, for a caller that writes every
// field and hands it to Return. Its slices keep their memory from use to use.
func (p *Pool) Reuse() unsafe.Pointer {
	if len(p.free) == 0 {
		p.grow()
	}
	last := len(p.free) - 1
	obj := p.free[last]
	p.free = p.free[:last]
	return obj
}

// Return takes back an object from Reuse.
func (p *Pool) Return(obj unsafe.Pointer) { p.free = append(p.free, obj) }

// Put takes back an object, and lets go of what it points to.
func (p *Pool) Put(obj unsafe.Pointer) {
	if !p.layout.Plain {
		reflect.NewAt(p.layout.Type, obj).Elem().SetZero()
	}
	p.Return(obj)
}

func (p *Pool) grow() {
	// A small pool doubles, and a large one grows by little more than a quarter.
	n := max(4, min(p.total, p.total/4+1024))
	page := reflect.MakeSlice(reflect.SliceOf(p.layout.Type), n, n)
	p.total += n
	p.free = slices.Grow(p.free, p.total)
	for i := n - 1; i >= 0; i-- {
		p.free = append(p.free, page.Index(i).Addr().UnsafePointer())
	}
}
