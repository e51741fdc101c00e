package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/replbench/replbench/internal/profile"
	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication/capture"
	"github.com/replbench/replbench/replication/netid"
)

func init() { register[inspectCmd]("inspect", "Show what is in the packets of a capture, bit by bit.") }

type inspectCmd struct {
	Capture string `arg:"" help:"A file from run --capture, or from your own server."`

	Tick       tickRange `group:"Which packets" placeholder:"N[-M]" help:"One tick, or the first and last: 120, 120-130, 120-."`
	Connection *uint64   `group:"Which packets" aliases:"conn,client" placeholder:"N" help:"One connection, by its number from 0 or by the server's id for it."`
	Fate       string    `group:"Which packets" enum:"any,delivered,lost,unknown" default:"any" help:"One of ${enum}."`
	Object     string    `group:"Which packets" placeholder:"HANDLE" help:"Only the bits about one object, such as 17.1 or level:4."`
	Class      string    `group:"Which packets" placeholder:"NAME" help:"Only the bits about one class."`
	All        bool      `group:"Which packets" help:"Every packet."`

	Brief bool `group:"Form" xor:"form" help:"One line a packet."`
	Bits  bool `group:"Form" xor:"form" help:"Add the bits themselves, in the order in which they were written."`
	JSON  bool `group:"Form" help:"One JSON object a packet and line."`
}

func (*inspectCmd) Help() string {
	return `With no flags it lists the connections and shows one packet.

Examples:

  replbench run royale --kernels auto --capture royale.cap
  replbench inspect royale.cap --tick 120 --connection 0
  replbench inspect royale.cap --fate lost --brief
  replbench inspect royale.cap --object 17.1 --connection 0`
}

// tickRange is the first and last tick, where zero is no bound.
type tickRange struct{ from, to uint32 }

func (r *tickRange) UnmarshalText(text []byte) error {
	first, last, isRange := strings.Cut(string(text), "-")
	if !isRange {
		last = first
	}
	from, err1 := strconv.ParseUint(first, 10, 32)
	to, err2 := strconv.ParseUint(cmp.Or(last, "4294967295"), 10, 32)
	if err1 != nil || err2 != nil || from == 0 || to < from {
		return fmt.Errorf("%q is no tick or range: write 120, 120-130 or 120-, counting from 1", text)
	}
	*r = tickRange{uint32(from), uint32(to)}
	return nil
}

func (c *inspectCmd) Run(e *env) error {
	return withCapture(e, c.Capture, func(file *capture.Capture) error {
		out := bufio.NewWriter(e.stdout)
		show := c.packets
		if *c == (inspectCmd{Capture: c.Capture, Fate: "any"}) {
			show = overview
		}
		err := show(e, out, file)
		return cmp.Or(out.Flush(), err)
	})
}

// withCapture opens a capture for use, warns if it is cut short, and names the file in any error.
func withCapture(e *env, path string, use func(*capture.Capture) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is a folder or a pipe: name a capture that is saved as a file", path)
	}
	c, err := capture.Open(f)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	_, last := c.Ticks()
	if last == 0 {
		return fmt.Errorf("%s holds no whole packet: capture a server that has a connection, for more than one tick",
			path)
	}
	if c.Truncated() {
		fmt.Fprintf(e.stderr, "Warning: %s is cut short: it is read up to its last whole record, in tick %d.\n",
			results.Printable(path), last)
	}
	if err := use(c); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// findConnection returns the connection that has a number, counting from 0, or else an id.
func findConnection(file *capture.Capture, n uint64) (netid.ConnID, error) {
	all := file.Connections()
	switch {
	case n < uint64(len(all)):
		return all[n], nil
	case slices.Contains(all, netid.ConnID(n)):
		return netid.ConnID(n), nil
	}
	return 0, fmt.Errorf("it has connections 0 to %d: give --connection one of those", len(all)-1)
}

func (c *inspectCmd) packets(e *env, out io.Writer, file *capture.Capture) error {
	in := profile.Inspector{
		Connections: file.Connections(),
		Object:      c.Object,
		Class:       c.Class,
		Brief:       c.Brief,
		Bits:        c.Bits,
		JSON:        c.JSON,
	}
	selection, found := capture.Selection{From: c.Tick.from, To: c.Tick.to}, false
	if c.Connection != nil {
		var err error
		selection.Conn, err = findConnection(file, *c.Connection)
		if err != nil {
			return err
		}
	}
	for p, err := range file.Packets(selection) {
		if err = cmp.Or(err, e.ctx.Err()); err != nil {
			return err
		}
		if c.Fate == "any" || c.Fate == p.Fate.String() {
			printed, err := in.Print(out, p)
			if err != nil {
				return err
			}
			found = found || printed
		}
	}
	if first, last := file.Ticks(); !found {
		return fmt.Errorf("no packet matches: it has ticks %d to %d, and inspect with no flags gives an overview",
			first, last)
	}
	return nil
}

func overview(_ *env, out io.Writer, file *capture.Capture) error {
	grid, err := profile.Connections(file)
	if err != nil {
		return err
	}
	first, last := file.Ticks()
	grid.Title = fmt.Sprintf("Ticks %d to %d", first, last)
	if about := file.Info().Description; about != "" {
		grid.Title += " of " + about
	}
	grid.Write(out)
	for p, err := range file.Packets(capture.Selection{}) {
		if err != nil {
			return err
		}
		if profile.Objects(p) > 0 {
			fmt.Fprintln(out, "The first packet with an object:")
			if _, err := (profile.Inspector{Connections: file.Connections()}).Print(out, p); err != nil {
				return err
			}
			break
		}
	}
	_, err = fmt.Fprintln(out, "Choose packets with --tick, --connection, --fate, --object or --class, or print --all.")
	return err
}
