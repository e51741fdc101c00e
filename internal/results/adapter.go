package results

import "strings"

// Adapter describes an engine that was measured in another process, as it described itself.
type Adapter struct {
	// Version names the engine and its runtime. It is the adapter's own text.
	Version   string   `json:"version"`
	Transport string   `json:"transport"` // datagrams or stream
	Lacks     []string `json:"lacks,omitempty"`
}

// Describe returns one phrase: "nengi 1.27.0, Node 26.10.0; over a stream; lacks budget, conditions".
func (a *Adapter) Describe() string {
	text := a.Version + "; over datagrams"
	if a.Transport == "stream" {
		text = a.Version + "; over a stream"
	}
	if len(a.Lacks) > 0 {
		text += "; lacks " + strings.Join(a.Lacks, ", ")
	}
	return text
}
