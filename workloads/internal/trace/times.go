package trace

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DateOrders lists the values of Format.DateOrder.
var DateOrders = []string{"dmy", "mdy"}

// form is one way to write a date and a time, for package time.
type form struct {
	layout string
	// swapped is the layout with the month before the day, where the digits do not say which comes first.
	swapped string
	kind    string // Times of different kinds cannot be put in one order.
}

const (
	plainNumber = "a number"
	timeOfDay   = "a time with no date"
	localDate   = "a date with no zone"
	zonedDate   = "a date with a zone"
)

var forms = func() []form {
	all := []form{{layout: "20060102T150405Z0700", kind: zonedDate}, {layout: "20060102T150405", kind: localDate},
		{layout: time.ANSIC, kind: localDate}, {layout: time.RFC1123Z, kind: zonedDate},
		{layout: time.RFC1123, kind: zonedDate}}
	dates := []string{"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2.1.06", "2-Jan-2006", "2-Jan-06", "2 Jan 2006",
		"2 January 2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "2/1/2006", "2/1/06", "2-1-2006"}
	clocks := []string{
		"T15:04:05", " 15:04:05", ", 15:04:05", " 3:04:05 PM", ", 3:04:05 PM", "T15:04", " 15:04", " 3:04 PM", "",
	}
	zones := []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " Z0700 MST", " MST"}
	for _, date := range dates {
		for _, clock := range clocks {
			for _, zone := range zones {
				f := form{layout: date + clock + zone, kind: zonedDate}
				if zone == "" {
					f.kind = localDate
				}
				if strings.HasPrefix(date, "2/1") || strings.HasPrefix(date, "2-1") {
					f.swapped = "1" + date[1:2] + "2" + f.layout[3:]
				}
				if clock != "" || zone == "" {
					all = append(all, f)
				}
			}
		}
	}
	return append(all, form{layout: "3:04:05 PM", kind: timeOfDay})
}()

// stamp is a time as a row gives it.
type stamp struct {
	seconds float64
	// swap is the days to add if the month comes before the day.
	swap int16
}

// clock reads the times of one file. What they mean is known only after the last.
type clock struct {
	scale ratio
	order string // Format.DateOrder

	lastText string // Neighbouring rows often share their time.
	last     stamp
	form     form // the last that fitted

	kind, example string // of the first time
	// notDayFirst and notMonthFirst are dates that rule an order out. eitherWay
	// is one whose distance from the first date depends on the order.
	notDayFirst, notMonthFirst, eitherWay string
	firstSwap                             int16
}

// isTime reports whether a cell would be read as a time.
func isTime(text string) bool {
	c := clock{scale: ratio{1, 1e9}}
	_, err := c.read(text)
	return err == nil
}

func (c *clock) read(text string) (stamp, error) {
	if text == c.lastText && text != "" {
		return c.last, nil
	}
	s, kind, err := c.parse(text)
	if err != nil {
		return s, err
	}
	if c.kind == "" {
		c.kind, c.example = kind, text
		c.firstSwap = s.swap
	}
	if kind != c.kind {
		return s, fmt.Errorf("time %.60q is %s, but %.60q was %s: write all the times in one way",
			text, kind, c.example, c.kind)
	}
	if s.swap != c.firstSwap && c.eitherWay == "" {
		c.eitherWay = text
	}
	c.lastText, c.last = text, s
	return s, nil
}

// elapsed matches hours, minutes and seconds, or minutes and seconds with a fraction.
// Two whole numbers could be either hours and minutes or minutes and seconds.
var elapsed = regexp.MustCompile(`^(?:(\d{1,6}):([0-5]?\d):([0-5]\d(?:[.,]\d+)?)|(\d{1,6}):([0-5]\d[.,]\d+))$`)

func (c *clock) parse(text string) (s stamp, kind string, err error) {
	if v, ok := parseFloat(text); ok && math.Abs(c.scale.of(v)) <= maxNumber {
		return stamp{seconds: c.scale.of(v)}, plainNumber, nil
	}
	if text == "" {
		return s, "", notANumber(colTime, text)
	}
	if parts := elapsed.FindStringSubmatch(text); parts != nil {
		hours, _ := strconv.Atoi(parts[1])
		minutes, _ := strconv.Atoi(parts[2] + parts[4])
		seconds, _ := parseNumber(parts[3] + parts[5])
		return stamp{seconds: float64(hours*3600+minutes*60) + seconds}, timeOfDay, nil
	}
	upper := strings.ToUpper(strings.Join(strings.Fields(text), " "))
	for i := -1; i < len(forms) && len(upper) < 64 && strings.ContainsAny(upper, "0123456789"); i++ {
		if i >= 0 {
			c.form = forms[i]
		}
		if s, kind, ok := c.parseDate(upper); ok {
			return s, kind, nil
		}
	}
	return s, "", fmt.Errorf("time is %.60q: give a plain number of seconds, a time such as 09:59:55, "+
		"or a date and time such as 2026-03-02T09:59:55Z", text)
}

// parseDate reads a date in the clock's present form.
func (c *clock) parseDate(text string) (s stamp, kind string, ok bool) {
	t, err := time.ParseInLocation(c.form.layout, text, time.UTC)
	if c.form.swapped != "" {
		switch swapped, swappedErr := time.ParseInLocation(c.form.swapped, text, time.UTC); {
		case swappedErr == nil && err == nil:
			s.swap = int16(swapped.Sub(t) / (24 * time.Hour))
		case swappedErr == nil:
			t, err = swapped, nil
			c.notDayFirst = text
		case err == nil:
			c.notMonthFirst = text
		}
	}
	s.seconds = float64(t.Unix()) + float64(t.Nanosecond())/1e9
	kind = c.form.kind
	// Package time knows no offset for a name such as CET, so all the rows must share it.
	name, offset := t.Zone()
	if offset == 0 && name != "" && name != "UTC" && name != "GMT" && !strings.Contains(c.form.layout, "Z07") {
		kind = "in the zone " + name
	}
	return s, kind, err == nil
}

// finish settles the order of day and month, and refuses times that remain ambiguous.
func (c *clock) finish(rows *rowBlocks) error {
	monthFirst := c.order == "mdy" || c.order == "" && c.notDayFirst != ""
	switch {
	case monthFirst && c.notMonthFirst != "":
		return fmt.Errorf("%q cannot have its month first: write all the dates in one way, and check --date-order",
			c.notMonthFirst)
	case !monthFirst && c.notDayFirst != "":
		return fmt.Errorf("%q cannot have its day first: check --date-order", c.notDayFirst)
	case c.order+c.notDayFirst+c.notMonthFirst == "" && c.eitherWay != "":
		return fmt.Errorf("%q and %q could have the day or the month first: give --date-order dmy or mdy",
			c.example, c.eitherWay)
	}
	var times []float64
	for r := range rows.all {
		if monthFirst {
			r.time += float64(r.swap) * 86400
		}
		if c.kind == timeOfDay {
			times = append(times, r.time)
		}
	}
	// A clock that starts again leaves a gap of most of its period.
	period := 86400.0
	if strings.Count(c.example, ":") == 1 {
		period = 3600
	}
	slices.Sort(times)
	for i := 1; i < len(times); i++ {
		if times[i]-times[i-1] > period*3/4 && times[len(times)-1]-times[0] < period {
			return errors.New("the times may run past midnight or the full hour, and start again: add the date, " +
				"or give seconds")
		}
	}
	return nil
}
