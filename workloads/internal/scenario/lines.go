package scenario

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/pelletier/go-toml/v2/unstable"
)

// lineOf returns the line of a document that has the key or element at a path,
// or else the nearest table around it. The decoder keeps no positions, so an
// error parses the document again.
func lineOf(doc []byte, path []string) int {
	f := finder{want: path, counts: map[string]int{}}
	var p unstable.Parser
	var current []string
	for p.Reset(doc); p.NextExpression(); {
		if n := p.Expression(); n.Kind == unstable.KeyValue {
			f.keyValue(current, n)
		} else {
			current = f.header(n)
		}
	}
	return 1 + bytes.Count(doc[:f.offset], []byte{'\n'})
}

type finder struct {
	want   []string
	counts map[string]int // elements so far of each array of tables
	depth  int            // of the best match
	offset uint32
}

func (f *finder) see(path []string, at unstable.Range) {
	if n := len(path); n > f.depth && n <= len(f.want) && at.Length > 0 && slices.Equal(path, f.want[:n]) {
		f.depth, f.offset = n, at.Offset
	}
}

// header returns the path that a table header opens.
func (f *finder) header(n *unstable.Node) (path []string) {
	id := ""
	for keys := n.Key(); keys.Next(); {
		key := keys.Node()
		path, id = append(path, string(key.Data)), id+strconv.Quote(string(key.Data))
		f.see(path, key.Raw)
		if keys.IsLast() && n.Kind == unstable.ArrayTable {
			f.counts[id]++
		}
		if count := f.counts[id]; count > 0 {
			index := strconv.Itoa(count - 1)
			path, id = append(path, index), id+index
			f.see(path, key.Raw)
		}
	}
	return path
}

func (f *finder) keyValue(path []string, n *unstable.Node) {
	for keys := n.Key(); keys.Next(); {
		path = append(path, string(keys.Node().Data))
		f.see(path, keys.Node().Raw)
	}
	f.value(path, n.Value())
}

func (f *finder) value(path []string, n *unstable.Node) {
	f.see(path, n.Raw)
	if len(path) >= len(f.want) {
		return
	}
	for i, children := 0, n.Children(); children.Next(); i++ {
		if child := children.Node(); n.Kind == unstable.InlineTable {
			f.keyValue(path, child)
		} else {
			f.value(append(path, strconv.Itoa(i)), child)
		}
	}
}
