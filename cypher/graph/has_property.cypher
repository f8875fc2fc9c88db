// Whether any node labelled <name> has the property $name.
RETURN EXISTS { (n:<name>) WHERE n[$name] IS NOT NULL } AS found
