package netsim

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Profile describes a network path. Both directions behave alike. The zero
// Profile delivers every packet at once.
type Profile struct {
	// RTT is the mean round trip. Each direction takes half.
	RTT time.Duration
	// Jitter moves the delay of each direction by up to this much either way,
	// uniformly, but never below zero.
	Jitter time.Duration
	// Loss is the share of packets that are lost, 0 to 1.
	Loss float64
	// Burst is the mean length of a run of lost packets. Zero means that losses are independent.
	Burst float64
	// Duplicate is the share of the packets not lost that arrive twice, 0 to 1.
	Duplicate float64
	// BitsPerSecond is the budget of the sender, or zero for none. A
	// Link does not enforce it: give an eighth of it to the server's connection.
	BitsPerSecond int
	// InOrder makes jitter keep packets in order, as the queues of a real path do.
	// The delay keeps its range and its mean, but changes no faster than time passes.
	// Without it, each delay is drawn anew, so that packets may overtake each other.
	InOrder bool
	// Reorder is the share of packets that are held back until a later one has
	// arrived, 0 to MaxReorder. If none follows, such a packet is a second late.
	Reorder float64
}

// MaxReorder bounds Profile.Reorder, since a packet that is held back needs another to overtake it.
const MaxReorder = 0.5

// MaxDelay bounds a round trip and jitter.
const MaxDelay = 10 * time.Second

var presets = []struct {
	name string
	Profile
}{
	{"perfect", Profile{}},
	{"broadband", Profile{
		RTT: 100 * time.Millisecond, Jitter: 10 * time.Millisecond, InOrder: true,
		Loss: 0.01, BitsPerSecond: 256_000,
	}},
	{"mobile", Profile{
		RTT: 180 * time.Millisecond, Jitter: 40 * time.Millisecond, InOrder: true,
		Loss: 0.04, Burst: 2, BitsPerSecond: 128_000,
	}},
	{"hostile", Profile{
		RTT: 400 * time.Millisecond, Jitter: 100 * time.Millisecond,
		Loss: 0.2, Burst: 3, Duplicate: 0.02, BitsPerSecond: 256_000,
	}},
}

// Preset returns the profile named perfect, broadband, mobile or hostile, in any case.
// The jitter of broadband and mobile keeps packets in order, and that of hostile does not.
func Preset(name string) (Profile, error) {
	var names []string
	for _, p := range presets {
		if strings.EqualFold(strings.TrimSpace(name), p.name) {
			return p.Profile, nil
		}
		names = append(names, p.name)
	}
	return Profile{}, fmt.Errorf("unknown link %q: choose from %s", name, strings.Join(names, ", "))
}

// Check reports the first member that is out of range.
func (p Profile) Check() error {
	switch {
	case min(p.RTT, p.Jitter) < 0 || max(p.RTT, p.Jitter) > MaxDelay:
		return fmt.Errorf("a round trip of %v with jitter of %v: keep each between 0 and %v", p.RTT, p.Jitter, MaxDelay)
	case !(p.Loss >= 0 && p.Loss <= 1 && p.Duplicate >= 0 && p.Duplicate <= 1):
		return fmt.Errorf("a loss of %v with %v duplicated: keep each between 0 and 1", p.Loss, p.Duplicate)
	case !(p.Burst == 0 || p.Burst >= 1 && p.Burst <= math.MaxInt32):
		return fmt.Errorf("bursts of %v packets: give at least 1, or 0 for independent losses", p.Burst)
	case !(p.Reorder >= 0 && p.Reorder <= MaxReorder):
		return fmt.Errorf("%v reordered: keep it between 0 and %v", p.Reorder, MaxReorder)
	case p.BitsPerSecond < 0:
		return fmt.Errorf("a bandwidth of %d: give bits a second, or 0 for no budget", p.BitsPerSecond)
	}
	return nil
}

// ParseDelay reads a round trip or jitter such as "100ms" or "0.2 s".
func ParseDelay(text string) (time.Duration, error) {
	d, err := time.ParseDuration(squeeze(text))
	if err != nil || d < 0 || d > MaxDelay {
		return 0, fmt.Errorf("%q is not a delay: give 0 to %v with its unit, such as 100ms", text, MaxDelay)
	}
	return d, nil
}

// ParseLoss reads a percentage such as "5%" and returns a share, 0 to 1. Only
// zero may lack the sign, since 0.5 could mean either.
func ParseLoss(text string) (float64, error) {
	number, percent := strings.CutSuffix(squeeze(text), "%")
	v, err := strconv.ParseFloat(number, 64)
	if err != nil || !(v >= 0 && v <= 100) || !percent && v != 0 {
		return 0, fmt.Errorf("%q is not a loss: give 0%% to 100%% with the sign, such as 5%%", text)
	}
	return math.Abs(v) / 100, nil
}

// ParseReorder reads a percentage as ParseLoss does, up to MaxReorder.
func ParseReorder(text string) (float64, error) {
	share, err := ParseLoss(text)
	if err != nil || share > MaxReorder {
		return 0, fmt.Errorf("%q is not a share to reorder: give 0%% to 50%% with the sign, such as 1%%", text)
	}
	return share, nil
}

// ParseBandwidth reads a rate such as "128kbit", "1.5 Mbit/s" or "64kbps", and
// returns bits a second. A kbit is 1,000 bits. "0" and "none" are no budget.
func ParseBandwidth(text string) (int, error) {
	s := strings.TrimSuffix(squeeze(text), "/s")
	if s == "0" || s == "none" {
		return 0, nil
	}
	number := strings.TrimRight(s, "abcdefghijklmnopqrstuvwxyz")
	unit := map[string]float64{
		"bit": 1, "kbit": 1e3, "mbit": 1e6, "gbit": 1e9, "bps": 1, "kbps": 1e3, "mbps": 1e6, "gbps": 1e9,
	}[s[len(number):]]
	v, err := strconv.ParseFloat(number, 64)
	// To many readers a capital B, as in kBps, is bytes.
	bits := v * unit
	if err == nil && unit != 0 && !strings.Contains(text, "Bps") && (bits == 0 || bits >= 1e3 && bits <= 2e9) {
		return int(math.Round(bits)), nil
	}
	return 0, fmt.Errorf("%q is not a bandwidth: give 1kbit to 2Gbit, such as 128kbit, or none", text)
}

// squeeze drops the space around a value and before its unit, and ignores case.
func squeeze(text string) string {
	text = strings.ToLower(strings.TrimSpace(text))
	if number, unit, ok := strings.Cut(text, " "); ok && !strings.ContainsAny(unit, "0123456789") {
		return number + strings.TrimSpace(unit)
	}
	return text
}
