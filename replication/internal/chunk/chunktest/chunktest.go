// Package chunktest lets a fuzzer reach what lies behind the checksums and the
// compression of a file, which random changes never pass.
package chunktest

import (
	"bytes"
	"encoding/json"

	"github.com/replbench/replbench/replication/internal/chunk"
)

// Unpack returns a valid file as its description and then, for each chunk, its kind, tick and contents.
func Unpack(f chunk.Format, data []byte) (info, chunks []byte, err error) {
	file, err := chunk.Open(bytes.NewReader(data), f, (*json.RawMessage)(&info))
	if err != nil {
		return nil, nil, err
	}
	var b chunk.Builder
	for _, c := range file.Chunks {
		contents, err := file.NewReader().Read(c)
		if err != nil {
			return nil, nil, err
		}
		b.Word(uint32(c.Kind))
		b.Word(c.Tick)
		b.Text(string(contents))
	}
	return info, b, nil
}

// Pack is the inverse of Unpack, and makes what it can of any input.
func Pack(f chunk.Format, info, chunks []byte) []byte {
	var file bytes.Buffer
	w, err := chunk.NewWriter(&file, f, json.RawMessage(info))
	if err != nil {
		return nil
	}
	for p := (chunk.Parser{Data: chunks}); len(p.Data) > 0; {
		w.Write(byte(p.Word()), p.Word(), p.Take(p.Count()))
	}
	_ = w.Close() // A bytes.Buffer does not fail.
	return file.Bytes()
}
