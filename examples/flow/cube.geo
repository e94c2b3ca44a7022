// A unit cube on the floor of a channel 12 long, 6 wide and 3 high, in tetrahedra. The flow is along x, and z
// is up. `-setnumber refine 2` halves the cells.
SetFactory("OpenCASCADE");
DefineConstant[refine = 1];
Box(1) = {-3, -3, 0, 12, 6, 3};
Box(2) = {0, -0.5, 0, 1, 1, 1};
BooleanDifference(3) = {Volume{1}; Delete;}{Volume{2}; Delete;};

// Fine around the cube and in its wake.
Field[1] = Box;
Field[1].XMin = -0.3;
Field[1].XMax = 3.2;
Field[1].YMin = -0.8;
Field[1].YMax = 0.8;
Field[1].ZMin = 0;
Field[1].ZMax = 1.3;
Field[1].VIn = 0.16 / refine;
Field[1].VOut = 0.6 / refine;
Field[1].Thickness = 1.5;
Background Field = 1;
Mesh.MeshSizeExtendFromBoundary = 0;
Mesh.OptimizeThreshold = 0.45;

e = 1e-3;
inlet[] = Surface In BoundingBox{-3 - e, -4, -1, -3 + e, 4, 4};
outlet[] = Surface In BoundingBox{9 - e, -4, -1, 9 + e, 4, 4};
ground[] = Surface In BoundingBox{-4, -4, -e, 10, 4, e};
cube[] = Surface In BoundingBox{-e, -0.5 - e, -e, 1 + e, 0.5 + e, 1 + e};
sides[] = Surface{:};
sides[] -= {inlet[], outlet[], ground[], cube[]};
Physical Surface("inlet") = inlet[];
Physical Surface("outlet") = outlet[];
Physical Surface("floor") = ground[];
Physical Surface("cube") = cube[];
Physical Surface("sides") = sides[]; // and the top
Physical Volume("fluid") = {3};
