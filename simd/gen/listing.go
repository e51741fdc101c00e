package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/operand"
)

// virtual is a NEON register whose number is chosen when its function is complete.
type virtual struct {
	number  int
	placed  bool
	pinned  bool // made before the loops, so live to the end
	lastUse int  // a line number
}

func (v *virtual) Asm() string { return fmt.Sprintf("V%d", v.number) }

// listing collects the lines of a function and allocates its vector registers. The
// body of a loop is straight-line code, so a value made in it dies at its last mention.
type listing struct {
	lines    []line
	virtuals []*virtual
	done     strings.Builder
	err      error
}

type line struct {
	registers []*virtual
	render    func() string
}

func (l *listing) fresh() *virtual {
	l.virtuals = append(l.virtuals, &virtual{})
	return l.virtuals[len(l.virtuals)-1]
}

// pin keeps every value made so far.
func (l *listing) pin() {
	for _, v := range l.virtuals {
		v.pinned = true
	}
}

func (l *listing) add(operands []operand.Op, render func() string) {
	next := line{render: render}
	for _, o := range operands {
		if v, ok := o.(*virtual); ok {
			v.lastUse = len(l.lines)
			next.registers = append(next.registers, v)
		}
	}
	l.lines = append(l.lines, next)
}

// emit adds text in which each %s is an operand.
func (l *listing) emit(format string, operands ...operand.Op) {
	l.add(operands, func() string {
		names := make([]any, len(operands))
		for i, o := range operands {
			names[i] = o.Asm()
		}
		return fmt.Sprintf(format, names...)
	})
}

// flush ends a function. A register is free only after the line of its last use, so a
// line's result never shares one with its sources.
func (l *listing) flush() {
	var holder [32]*virtual
	for at, line := range l.lines {
		free := func(v *virtual) bool { return v == nil || !v.pinned && v.lastUse < at }
		for _, v := range line.registers {
			if v.placed {
				continue
			}
			if v.number = slices.IndexFunc(holder[:], free); v.number < 0 {
				l.err = errors.New("a kernel needs more than 32 vector registers")
				return
			}
			holder[v.number], v.placed = v, true
		}
		l.done.WriteString(line.render() + "\n")
	}
	l.lines, l.virtuals = nil, nil
}

func (l *listing) text() (string, error) { return l.done.String(), l.err }
