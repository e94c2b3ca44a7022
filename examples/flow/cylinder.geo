// The channel of Schaefer and Turek (1996): 2.2 by 0.41, with a cylinder of diameter 0.1 at (0.2, 0.2).
// Blocks of quadrangles, with a ring around the cylinder. `-setnumber refine 2` halves the cells.
DefineConstant[refine = 1];
around = Round(40 * refine); // cells on a quarter of the cylinder
radial = Round(18 * refine);
r = 0.05 / Sqrt(2);

// A grid of 4 by 4 points, numbered 1 + i + 4 j. Its middle block holds the ring.
xs[] = {0, 0.1, 0.3, 2.2};
ys[] = {0, 0.1, 0.3, 0.41};
along[] = {Round(20 * refine), around, Round(70 * refine)};
across[] = {Round(14 * refine), around, Round(15 * refine)};
growth[] = {1, 1, 1.038 ^ (1 / refine)};
rise[] = {1.03 ^ (1 / refine), 1, 1.03 ^ (-1 / refine)};
For j In {0:3}
  For i In {0:3}
    Point(1 + i + 4 * j) = {xs[i], ys[j], 0};
  EndFor
EndFor
For j In {0:3}
  For i In {0:2}
    p = 1 + i + 4 * j;
    Line(p) = {p, p + 1};
    Transfinite Curve{p} = along[i] + 1 Using Progression growth[i];
    p = 1 + j + 4 * i;
    Line(20 + p) = {p, p + 4};
    Transfinite Curve{20 + p} = across[i] + 1 Using Progression rise[i];
  EndFor
EndFor
For j In {0:2}
  For i In {0:2}
    p = 1 + i + 4 * j;
    If (p != 6)
      Curve Loop(p) = {p, 21 + p, -(p + 4), -(20 + p)};
      Plane Surface(p) = {p};
    EndIf
  EndFor
EndFor

Point(40) = {0.2, 0.2, 0};
corners[] = {6, 7, 11, 10};
sides[] = {6, 27, -10, -26};
For k In {0:3}
  Point(41 + k) = {0.2 + (k == 1 || k == 2 ? r : -r), 0.2 + (k >= 2 ? r : -r), 0};
  Line(51 + k) = {41 + k, corners[k]};
EndFor
For k In {0:3}
  Circle(41 + k) = {41 + k, 40, 41 + (k + 1) % 4};
  Curve Loop(41 + k) = {51 + k, sides[k], -(51 + (k + 1) % 4), -(41 + k)};
  Plane Surface(41 + k) = {41 + k};
EndFor
Transfinite Curve{41:44} = around + 1;
Transfinite Curve{51:54} = radial + 1 Using Progression 1.07 ^ (1 / refine);
Transfinite Surface{:};
Recombine Surface{:};

Physical Curve("inlet") = {21, 25, 29};
Physical Curve("outlet") = {24, 28, 32};
Physical Curve("walls") = {1:3, 13:15};
Physical Curve("cylinder") = {41:44};
Physical Surface("fluid") = Surface{:};
