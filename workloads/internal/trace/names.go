package trace

import (
	"regexp"
	"slices"
	"strings"
)

// heading is the name of a column, taken apart.
type heading struct {
	text string // as the file has it
	base string // without the unit
	unit string // in lower case, or empty
	// suffixed says that the unit had no brackets, as in x_cm.
	suffixed bool
}

var unitSuffix = regexp.MustCompile(`^(.+?)(?: in |[ _.-])([^ _.-]+)$`)

func parseHeading(text string) heading {
	h := heading{text: text, base: strings.TrimSpace(text)}
	if at := strings.IndexAny(h.base, "([/"); at > 0 {
		h.unit = strings.ToLower(strings.Trim(h.base[at:], "()[]/ "))
		h.base = strings.TrimRight(h.base[:at], " _")
	} else if parts := unitSuffix.FindStringSubmatch(h.base); parts != nil && isUnit(strings.ToLower(parts[2])) {
		h.base, h.unit = parts[1], strings.ToLower(parts[2])
		h.suffixed = true
	}
	return h
}

// is reports whether a name that the user gave is this one, with or without its unit.
func (h heading) is(name string) bool {
	return strings.EqualFold(name, strings.TrimSpace(h.text)) || strings.EqualFold(name, h.base)
}

// aliases are other names for columns. A column with the proper name wins over them.
var aliases = map[string]column{
	"t": colTime, "timestamp": colTime, "datetime": colTime, "tick": colFrame,
	"lon": colX, "lng": colX, "long": colX, "longitude": colX, "lat": colY, "latitude": colY,
}

// meaning returns the column that a name stands for, and whether it is an alias.
func meaning(name string) (c column, alias, ok bool) {
	name = strings.ToLower(name)
	if at := slices.Index(columnNames, name); at >= 0 {
		return column(at), false, true
	}
	c, ok = aliases[name]
	return c, true, ok
}

// geographic returns colX for a name of longitude, and colY for one of latitude.
func geographic(name string) (column, bool) {
	c, alias, ok := meaning(name)
	return c, ok && alias && (c == colX || c == colY)
}

const objectColumns = `longitude|latitude|health|viewer|class|long|lon|lng|lat|yaw|x|y|z`

// The wide layout joins an object's name and a column's, in either order.
var wideNames = []*regexp.Regexp{
	regexp.MustCompile(`(?i)^(?P<object>.+?)[ _.:-]*(?P<column>` + objectColumns + `)$`),
	regexp.MustCompile(`(?i)^(?P<column>` + objectColumns + `)[ _.:-]*(?P<object>.+)$`),
}

var (
	// notAPlace matches the "object" in names such as vel_x, which are no position.
	notAPlace = regexp.MustCompile(
		`(?i)(^|[ _.:-])(v|vel|velocity|speed|acc|accel|acceleration|dir|direction|rot|rotation)$`)
	// likeAnID matches the names of columns that may tell objects apart.
	likeAnID = regexp.MustCompile(
		`(?i:(^|[ _.-])id$|^(name|player|vehicle|agent|entity|object|track|actor|device|user|mmsi)(id)?$)|[a-z]I[dD]$`)
)
