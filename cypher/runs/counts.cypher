// How many of each kind of record kgstore holds.
RETURN COUNT { ()-[:KG_CANDIDATE]->() } AS candidates, COUNT { (:KgRun) } AS runs,
       COUNT { (:KgRule) } AS rules, COUNT { (:KgRejection) } AS rejections
