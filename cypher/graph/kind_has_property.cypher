// Whether any ingested entity of this $kind, or of any if that is Entity, has the property $name.
RETURN EXISTS { (n:Entity) WHERE $kind IN ['Entity', n.kind] AND n[$name] IS NOT NULL } AS found
