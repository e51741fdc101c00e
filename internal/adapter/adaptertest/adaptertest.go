// Package adaptertest makes a test binary serve as an adapter: our own engine, sound or with one fault.
package adaptertest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/replbench/replbench/internal/adapter"
	"github.com/replbench/replbench/internal/adapter/own"
)

const marker = "serve-as-adapter"

// Args returns the arguments that start the adapter with a fault, or with "" for none.
func Args(fault string) []string {
	self, _ := os.Executable() // Without it the adapter does not start, which fails the test.
	return []string{self, marker, fault}
}

// Main must run before the tests, from TestMain or init. It returns unless the process was started with Args.
func Main() {
	if len(os.Args) != 3 || os.Args[1] != marker {
		return
	}
	if os.Args[2] == "idle" {
		time.Sleep(time.Minute)
	}
	var engine own.Engine
	f := faulty{name: os.Args[2]}
	requests := json.NewDecoder(os.Stdin)
	for {
		var request adapter.Request
		if requests.Decode(&request) != nil {
			os.Exit(0)
		}
		f.before(&request)
		reply := engine.Answer(&request)
		f.after(&request, reply)
		_ = json.NewEncoder(os.Stdout).Encode(reply)
	}
}

type faulty struct {
	name  string
	audit bool
	ticks int
	// crowded is set in the last world of the check, and in churn.
	crowded bool
}

func (f *faulty) before(request *adapter.Request) {
	switch request.Do {
	case adapter.DoHello:
		f.audit = request.Audit
		f.crowded = slices.Contains([]string{"Creature", "Debris"}, request.Classes[0].Name)
		if f.name == "no budget" || f.name == "lacks" {
			request.Budget = 0
		}
		for _, class := range request.Classes {
			for i := range class.Fields {
				if f.name == "no conditions" {
					class.Fields[i].Condition = 0
				}
			}
		}
		for i := range request.Classes {
			if f.name == "short sight" {
				request.Classes[i].Cull /= 2
			}
		}
		if f.name == "long hysteresis" {
			request.Hysteresis = 255
		}
	case adapter.DoServe:
		f.ticks++
		if f.ticks == 3 {
			f.misbehave()
		}
	}
}

func (f *faulty) misbehave() {
	switch f.name {
	case "crash when timed":
		if !f.audit {
			os.Exit(3)
		}
	case "crash":
		fmt.Fprintf(os.Stderr, "%s\nout of cheese\n", bytes.Repeat([]byte("chatter "), 1000))
		os.Exit(3)
	case "hang":
		child := exec.Command(os.Args[0], marker, "idle")
		if child.Start() == nil {
			fmt.Fprintln(os.Stderr, "processes", os.Getpid(), child.Process.Pid)
		}
		time.Sleep(time.Minute)
	case "rubbish":
		fmt.Println("listening on port 2567")
	case "flood":
		for chunk := bytes.Repeat([]byte("x"), 1<<20); ; {
			os.Stdout.Write(chunk)
		}
	}
}

func (f *faulty) after(request *adapter.Request, reply *adapter.Reply) {
	switch request.Do + ": " + f.name {
	case "hello: future":
		reply.Protocol++
	case "hello: lacks":
		reply.Lacks = []string{adapter.Budget, adapter.Calls}
	case "hello: stream":
		reply.Transport = adapter.Stream
	case "load: refuse":
		reply.Error = "not today"
	case "serve: milliseconds":
		*reply.Seconds += 30
	case "serve: untimed work":
		if f.crowded {
			sha256.Sum256(make([]byte, 8<<20))
		}
	case "send: jumbo":
		reply.Packets = append(reply.Packets, adapter.Packet{Player: 1, Data: make([]byte, 1473)})
	case "send: stranger":
		reply.Packets = append(reply.Packets, adapter.Packet{Player: 99})
	case "send: mute":
		reply.Packets = nil
	case "send: no calls":
		reply.Calls = 0
	case "state: wrong value":
		reply.Objects[0].Values[0] = json.RawMessage("-5")
	case "report: unknown id":
		reply.Clients[0].Gone = []adapter.ID{1000}
	case "report: ancient state":
		if ages := reply.Clients[0].Ages; len(ages) > 0 {
			ages[1] = 1000
		}
	case "report: half an age":
		reply.Clients[0].Ages = []uint32{1}
	case "report: age of nothing":
		reply.Clients[0].Held = nil
	case "report: nothing gone":
		for i := range reply.Clients {
			reply.Clients[i].Gone = nil
		}
	case "report: wrong position":
		for _, c := range reply.Clients {
			for i := 1; i < len(c.Held); i += 4 {
				c.Held[i]++
			}
		}
	}
}
