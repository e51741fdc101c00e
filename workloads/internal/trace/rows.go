package trace

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// addLine adds a row for each object that has a position on a line.
func (r *reader) addLine(cells []string, objects []group, line int) error {
	at, err := r.readTime(cells, line)
	if err != nil {
		return err
	}
	for i := range objects {
		g := &objects[i]
		x, y := g.text(cells, colX), g.text(cells, colY)
		// The wide layout has no other way to say that an object is absent.
		absent := len(r.wide) > 0 && strings.EqualFold(x, y) &&
			(strings.EqualFold(x, "NaN") || x == "NA" || x == "#N/A")
		if absent || x == "" && y == "" {
			r.skipped.add(line)
			continue
		}
		sample := row{time: at.seconds, swap: at.swap, line: uint32(line)}
		if err := r.addRow(cells, g, sample); err != nil && g.id != "" {
			return fmt.Errorf("%.60q: %w", g.id, err)
		} else if err != nil {
			return err
		}
	}
	return r.checkOneObject(cells)
}

func (r *reader) readTime(cells []string, line int) (stamp, error) {
	if r.has(colFrame) {
		frame, err := r.number(r.text(cells, colFrame), colFrame, line)
		return stamp{seconds: frame / r.FrameRate}, err
	}
	text := r.text(cells, colTime)
	if date := r.text(cells, colDate); date != "" && strings.Contains(text, ":") && strings.Index(text, ":") <= 2 {
		text = date + " " + text
	}
	at, err := r.clock.read(text)
	switch next := r.cell[colTime] + 1; {
	case err != nil:
	case r.clock.kind == plainNumber:
		r.marks.see(text, line)
	case !strings.Contains(text, ":") && next < len(cells) && elapsed.MatchString(cells[next]):
		err = fmt.Errorf("the date %q and the time %q are two cells: name the columns date and time", text, cells[next])
	}
	return at, err
}

func (r *reader) number(text string, c column, line int) (float64, error) {
	v, ok := parseNumber(text)
	if !ok {
		return 0, notANumber(c, text)
	}
	r.marks.see(text, line)
	return v, nil
}

// checkOneObject refuses a file with no id if another column seems to tell objects apart.
func (r *reader) checkOneObject(cells []string) error {
	for i := range r.maybeID {
		seen := &r.maybeID[i]
		if seen.cell >= len(cells) || cells[seen.cell] == "" {
			continue
		}
		seen.value = cmp.Or(seen.value, cells[seen.cell])
		if name := r.headings[seen.cell].text; seen.value != cells[seen.cell] {
			return fmt.Errorf("there is no column id, and %.60q has several values: "+
				"give --columns id=%.60s, or --columns id=- if all the rows are one object", name, name)
		}
	}
	return nil
}

// addRow completes a row that has its time from the cells of a group, and adds it.
func (r *reader) addRow(cells []string, g *group, sample row) error {
	if r.rows.n == MaxRows {
		return fmt.Errorf("the trace is past the limit of %d rows: cut it in time", MaxRows)
	}
	var v [numColumns]float64
	var given columnSet
	for _, c := range [...]column{colX, colY, colZ, colYaw, colHealth} {
		text := g.text(cells, c)
		if text == "" && c > colY {
			continue
		}
		value, err := r.number(text, c, int(sample.line))
		if err != nil {
			return err
		}
		v[c], given = cmp.Or(g.scale[c], asItIs).of(value), given|1<<c
	}
	if isDegrees(r.positionUnit) && (math.Abs(v[colX]) > 360 || math.Abs(v[colY]) > 90) {
		return fmt.Errorf("%v, %v is no longitude and latitude: x is the longitude, and --unit gives another unit",
			v[colX], v[colY])
	}
	health := v[colHealth]
	if r.fromDump && math.Abs(health) < 1<<30 { // A scenario's health can be any number.
		health = math.Round(health)
	} else if health < 0 || health > 255 || health != math.Trunc(health) {
		return fmt.Errorf("health is %v: give a whole number from 0 to 255", health)
	}
	sample.at = [3]float64{v[colX], v[colY], v[colZ]}
	sample.yaw, sample.health = float32(math.Mod(v[colYaw], 360)), int32(health)
	var err error
	if sample.track, err = r.describe(cells, g, given, int(sample.line)); err == nil {
		r.rows.add(sample)
	}
	return err
}

// describe returns the index of a row's track, after it has checked what all the track's rows must share.
func (r *reader) describe(cells []string, g *group, given columnSet, line int) (uint32, error) {
	id, className := cmp.Or(g.id, wholeNumber(g.text(cells, colID))), wholeNumber(g.text(cells, colClass))
	if id == "" && g.has(colID) {
		r.unnamed.add(line)
	}
	if id == "" {
		id = "(" + cmp.Or(className, "no id") + ")"
	}
	class, err := r.class(className)
	if err != nil {
		return 0, err
	}
	index, err := r.track(track{id: id, class: class, given: given})
	if err != nil {
		return 0, err
	}
	k := &r.tracks[index]
	if className != "" && k.class != class {
		return 0, fmt.Errorf("id %.60q has the class %.60q here, and had %.60q: give each class its own id, "+
			"or ignore the column with --columns class=-", id, className, r.classes[k.class])
	}
	for c := colZ; c <= colHealth && k.given != given; c++ {
		if (k.given^given)&(1<<c) != 0 {
			return 0, fmt.Errorf("%s is empty in some rows of id %.60q and not in others: fill it in, "+
				"or ignore the column with --columns %s=-", columnNames[c], id, columnNames[c])
		}
	}
	switch text := wholeNumber(g.text(cells, colViewer)); strings.ToLower(text) {
	case "1", "true", "yes":
		k.viewer = true
	case "0", "false", "no", "":
	default:
		return 0, fmt.Errorf("viewer is %.60q: give 1 or 0", text)
	}
	return index, nil
}

// class returns the index of a class, which it adds if it is new.
func (r *reader) class(name string) (uint16, error) {
	name = cmp.Or(name, defaultClass)
	index, known := r.classOf[name]
	if known {
		return index, nil
	}
	if len(r.classes) == MaxClasses {
		return 0, fmt.Errorf("the trace is past the limit of %d classes: ignore the column with --columns class=-",
			MaxClasses)
	}
	name, index = strings.Clone(name), uint16(len(r.classes))
	r.classOf[name] = index
	r.classes = append(r.classes, name)
	return index, nil
}

// track returns the index of the track with k's id. If there is none, it adds k.
func (r *reader) track(k track) (uint32, error) {
	index, known := r.ids[k.id]
	if known {
		return index, nil
	}
	if len(r.tracks) == MaxIDs {
		return 0, fmt.Errorf("the trace is past the limit of %d ids: cut it in time", MaxIDs)
	}
	k.id, index = strings.Clone(k.id), uint32(len(r.tracks))
	if len(r.tracks) == cap(r.tracks) { // Append would grow a long slice by a quarter, and copy it five times over.
		r.tracks = slices.Grow(r.tracks, len(r.tracks))
	}
	r.ids[k.id] = index
	r.tracks = append(r.tracks, k)
	return index, nil
}
