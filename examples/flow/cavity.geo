// The unit square in unstructured triangles, finer at the walls. `-setnumber refine 2` halves the cells.
DefineConstant[refine = 1];
Point(1) = {0, 0, 0};
Point(2) = {1, 0, 0};
Point(3) = {1, 1, 0};
Point(4) = {0, 1, 0};
Line(1) = {1, 2};
Line(2) = {2, 3};
Line(3) = {3, 4};
Line(4) = {4, 1};
Curve Loop(1) = {1:4};
Plane Surface(1) = {1};

Field[1] = MathEval;
Field[1].F = Sprintf("(0.014 + 0.016 * (16 * x * (1 - x) * y * (1 - y))) / %g", refine);
Background Field = 1;
Mesh.MeshSizeExtendFromBoundary = 0;
Mesh.Algorithm = 5; // Delaunay, whose triangles form no lattice

Physical Curve("lid") = {3};
Physical Curve("walls") = {1, 2, 4};
Physical Surface("fluid") = {1};
