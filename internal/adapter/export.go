package adapter

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/replbench/replbench/internal/source"
)

// Export writes a game as the protocol's hello, and then a line for each of the first ticks of its source.
func Export(ctx context.Context, w io.Writer, src *source.Source, game *Game, warmup, measured int) error {
	script, err := NewScript(src.Info(), game)
	if err != nil {
		return err
	}
	header := struct {
		Request
		Warmup int `json:"warmup"`
		Ticks  int `json:"ticks"`
	}{Request{Do: DoHello, Game: game}, warmup, measured}
	if err := json.NewEncoder(w).Encode(header); err != nil {
		return err
	}
	stream := src.Start()
	var t source.Tick
	var line []byte
	for tick := range warmup + measured {
		if err := ctx.Err(); err != nil {
			return err
		}
		t.Reset()
		if err := stream.Next(&t); err != nil {
			return err
		}
		ops, err := script.Encode(&t, t.Ops)
		if err != nil {
			return err
		}
		line = fmt.Appendf(line[:0], `{"tick":%d,"ops":%s`, tick, ops)
		uplink, err := script.Encode(&t, t.Uplink)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "%s,\"uplink\":%s}\n", line, uplink); err != nil {
			return err
		}
	}
	return nil
}
