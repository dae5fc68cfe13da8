package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// attachmentLists hold what others say of a resource, such as each gateway of a route. Its own conditions do not sum them up.
var attachmentLists = newWordSet("parents listeners ancestors ingress")

// part is an object within a status: a field, or a member of one.
type part struct {
	// field is the status's field that holds it, and place names it for a reader.
	field, place string
	// isMember is set if it is one of several alike: an item of a list, or a value of a map by name.
	isMember bool
	fields   map[string]any
}

// partsOf returns the parts that are about the present, in a fixed order.
func partsOf(reported map[string]any) []part {
	var parts []part
	for _, field := range slices.Sorted(maps.Keys(reported)) {
		if name := phraseOf(field); field == "conditions" || name.has(elsewhenWords) || name.has(sideWords) {
			continue
		}
		switch value := reported[field].(type) {
		case map[string]any:
			parts = append(parts, part{field: field, place: field, fields: value})
			parts = append(parts, membersOf(field, value)...)
		case []any:
			for i, item := range value {
				if fields, ok := item.(map[string]any); ok {
					place := fmt.Sprintf("%s[%s]", field, cmp.Or(nameOfPart(fields), fmt.Sprint(i)))
					parts = append(parts, part{field: field, place: place, isMember: true, fields: fields})
				}
			}
		}
	}
	return parts
}

// membersOf returns the values of a map that holds only objects, such as one for each component.
func membersOf(field string, byName map[string]any) []part {
	var members []part
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		fields, ok := byName[name].(map[string]any)
		if !ok {
			return nil
		}
		if words := phraseOf(name); !words.has(elsewhenWords) && !words.has(sideWords) {
			members = append(members, part{field: field, place: field + "[" + name + "]", isMember: true, fields: fields})
		}
	}
	return members
}

func nameOfPart(fields map[string]any) string {
	for _, field := range []string{"parentRef", "ancestorRef"} {
		if reference, ok := fields[field].(map[string]any); ok {
			return textIn(reference, "name")
		}
	}
	return textIn(fields, "name")
}

// nestedSigns reads the conditions of a status's parts.
func nestedSigns(parts []part, generation int64) []sign {
	var signs []sign
	anyIsCurrent := false
	for _, p := range parts {
		for _, s := range newConditionSet(p.fields, p.place, generation).signs() {
			// One good part does not speak for the others, and one that has ended may be tried again.
			s.weight = max(s.weight, weakIf(s.level == levelGood || !attachmentLists[p.field]))
			s.level = min(s.level, levelBroken)
			if p.isMember && !attachmentLists[p.field] && s.level == levelError {
				s.level = levelEarlyError // One member of many may fail and be replaced.
			}
			anyIsCurrent = anyIsCurrent || s.generation != 0 && !isBehind(s.generation, generation)
			if s.level != levelPaused {
				signs = append(signs, s)
			}
		}
	}
	// An entry stays behind for ever when its controller is gone.
	return slices.DeleteFunc(signs, func(s sign) bool { return anyIsCurrent && isBehind(s.generation, generation) })
}
